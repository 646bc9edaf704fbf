#include "advice/commands.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace ampgw::advice {
namespace {

namespace v1 = ::amp::gateway::v1;
using Words = std::vector<std::string>;

void AppendShellWord(std::string* text, const std::string& word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+./@", c);
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) {
    *text += word;
  } else {
    absl::StrAppend(text, "'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
  }
}

Words WordsFor(const v1::Action& action) {
  const std::string job = absl::StrCat(action.job().controller(), "/", action.job().id());
  const std::string& dataset = action.dataset();
  const std::string revision = absl::StrCat(action.revision_id());
  switch (action.kind()) {
    case v1::ACTION_KIND_RESTART_JOB:
      return {"jobs", "restart", job};
    case v1::ACTION_KIND_STOP_JOB:
      return {"jobs", "stop", job};
    case v1::ACTION_KIND_DELETE_JOB:
      return {"jobs", "delete", job};
    case v1::ACTION_KIND_DEPLOY_DATASET:
      return {"datasets", "deploy", dataset};
    case v1::ACTION_KIND_REGISTER_DATASET:
      return {"datasets", "register", dataset, action.manifest_hash()};
    case v1::ACTION_KIND_RETIRE_DATASET:
      return {"retire", dataset, "--delete-data"};
    case v1::ACTION_KIND_ACTIVATE_REVISION:
      return {"revisions", "activate", revision, dataset, action.table_name()};
    case v1::ACTION_KIND_CREATE_REVISION:
      return {"revisions", "create", dataset, action.table_name(), action.path()};
    case v1::ACTION_KIND_TRUNCATE_REVISION:
      return {"revisions", "truncate", revision};
    case v1::ACTION_KIND_PUT_PROVIDER:
      return {"providers", "put", absl::StrReplaceAll(action.network(), {{"-", "_"}}),
              action.network() + ".toml"};
    case v1::ACTION_KIND_DIAGNOSE_SYNC:
      return {"sync", "diagnose", dataset};
    case v1::ACTION_KIND_WATCH_SYNC:
      return {"sync", "watch", dataset};
    case v1::ACTION_KIND_WAIT_SYNC:
      return {"sync",      "wait", dataset, "--until-block", absl::StrCat(action.block()),
              "--timeout", "10m"};
    case v1::ACTION_KIND_WATCH_JOB:
      return {"jobs", "watch", job};
    case v1::ACTION_KIND_GET_JOB_PROGRESS:
      return {"jobs", "progress", job};
    case v1::ACTION_KIND_LIST_JOB_EVENTS:
      return {"jobs", "events", job};
    case v1::ACTION_KIND_GET_DATASET_STATS:
      return {"datasets", "stats", dataset};
    case v1::ACTION_KIND_DESCRIBE_DATASET:
      return {"datasets", "describe", dataset};
    case v1::ACTION_KIND_LIST_REVISIONS:
      return {"revisions", "list", "--dataset", dataset};
    default:
      return {};
  }
}

}  // namespace

std::string CommandFor(const v1::Action& action) {
  Words words = WordsFor(action);
  if (words.empty()) return "";
  if (action.clear_end()) words.emplace_back("--no-end");
  if (action.replace()) words.emplace_back("--replace");
  if (!action.has_job()) words.insert(words.end(), {"--controller", action.controller()});
  return "ampgw " + absl::StrJoin(words, " ", AppendShellWord);
}

}  // namespace ampgw::advice
