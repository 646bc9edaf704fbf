#include "tests/conformance/replay.h"

#include <algorithm>
#include <fstream>
#include <regex>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/conformance/test_amp.h"

namespace ampsim {
namespace {

// Times, sizes, wording, and facts about the build.
const std::set<std::string> kKeysOfFreeValue = {
    "nanos",         "secs",        "timestamp",    "latest_segment_delay_seconds",
    "error_message", "stack_trace", "object_size",  "total_size_bytes",
    "file_name",     "filename",    "object_e_tag", "commit_timestamp",
    "commit_sha",    "build_date"};

const std::regex kUuid("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");
const std::regex kTime(R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3}|\.\d{6})?\+00:00)");
const std::regex kBlockHash("0x[0-9a-f]{64}");
const std::regex kEventPath(R"((/jobs/\d+/events/)(\d+))");

// Replaces what may differ between two runs of a real controller with its kind.
void MaskFreeValues(Json& value) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    if (text.size() < 25) return;
    value = std::regex_match(text, kTime)        ? "<time>"
            : std::regex_match(text, kBlockHash) ? "<block hash>"
                                                 : std::regex_replace(text, kUuid, "<uuid>");
    return;
  }
  if (!value.is_structured()) return;
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (value.is_object() && kKeysOfFreeValue.contains(member.key())) {
      *member = absl::StrCat("<", member->type_name(), ">");
    } else {
      MaskFreeValues(*member);
    }
  }
}

Json Comparable(Json body, const std::string& path) {
  MaskFreeValues(body);
  if (body.contains("info")) body["info"]["version"] = body["info"]["version"].type_name();
  if (absl::EndsWith(path, "/restore") && body.contains("tables")) {
    std::sort(body["tables"].begin(), body["tables"].end());  // Amp restores them concurrently.
  }
  return body;
}

class Replayer {
 public:
  explicit Replayer(const std::string& api) : amp_(api) {
    amp_.Post("/_sim/reset", R"({"bare": true})");
    amp_.Set(R"({"require_provider": true, "chain_up": false,
                 "chain_url": "http://127.0.0.1:8545"})");
  }

  // Each returns what went otherwise than recorded, or nothing.
  std::string Step(const Json& step) {
    const std::string name = step["step"];
    if (absl::StartsWith(name, "await_")) return Await(name, step);
    if (name == "start_query_server" || name == "query") return "";  // amp-sim has no such server.
    if (name == "start_chain" || name == "mine_to") {
      amp_.Set(Json{{"chain_up", true}, {"head", step["head"]}}.dump());
    } else if (name == "transfer") {
      amp_.Set(Json{{"head", amp_.Get("/_sim/settings")["head"].get<int>() + 1}}.dump());
    } else if (name == "reorg") {
      amp_.Post("/_sim/reorg", Json{{"depth", step["depth"]}}.dump());
    } else if (name == "start_worker") {
      amp_.Post("/_sim/workers/" + step.value("node_id", "") + "/start");
    } else if (name == "kill_worker") {
      Kill(step["node_id"]);
    } else if (name == "stop_database") {
      amp_.Set(R"({"database_down": true})");
      Kill("worker-1");  // The recorded worker did not survive it.
    } else if (name == "start_database") {
      amp_.Set(R"({"database_down": false})");
    } else if (name == "wait") {
      amp_.Wait(absl::Seconds(step["seconds"].get<int>()));
    } else {
      return "unknown step " + name;
    }
    return "";
  }

  std::string Exchange(const Json& request, const Json& recorded) {
    const std::string path = request["path"];
    const Reply reply = amp_.Send(Translate(request));
    const std::string difference = Compare(path, recorded, reply);
    if (difference.empty()) return "";
    return absl::StrCat(request.value("method", ""), " ", path, ": ", difference, "; amp-sim said ",
                        reply.status, " ", reply.body.substr(0, 500));
  }

 private:
  void Kill(const std::string& worker) {
    amp_.Post("/_sim/workers/" + worker + "/kill", R"({"heartbeat_age_seconds": 0})");
    amp_.Wait(absl::Seconds(6));
  }

  bool Holds(const std::string& name, const Json& step) {
    const std::string job = "/jobs/" + step["job"].dump();
    if (name == "await_status") return amp_.Get(job)["status"] == step["status"];
    if (name == "await_events") return amp_.Get(job + "/events")["events"].size() >= step["count"];
    const Json tables = amp_.Get(job + "/progress")["tables"];
    return !tables.empty() && std::all_of(tables.begin(), tables.end(), [&](const Json& table) {
      return table["current_block"] == step["block"];
    });
  }

  std::string Await(const std::string& name, const Json& step) {
    for (int second = 0; second < 400; ++second) {
      if (Holds(name, step)) return "";
      amp_.Wait(absl::Seconds(1));
    }
    return "never came true: " + step.dump();
  }

  Request Translate(const Json& recorded) {
    Request request = {recorded["method"], recorded["path"], {}, ""};
    if (const Json type = recorded.value("content_type", Json()); type.is_string()) {
      request.headers["content-type"] = type;
    }
    if (const Json body = recorded.value("body", Json()); body.is_string()) {
      request.body = absl::StrReplaceAll(body.get<std::string>(), revision_paths_);
    }
    request.body.resize(recorded.value("pad_to", request.body.size()), ' ');
    if (std::smatch event; std::regex_match(request.target, event, kEventPath)) {
      request.target = absl::StrCat(event.str(1), OurEventId(std::stoll(event.str(2))));
    }
    return request;
  }

  int64_t OurEventId(int64_t recorded) const {
    return event_ids_.contains(recorded) ? event_ids_.at(recorded) : recorded;
  }

  // Jobs that run at once take ids from one sequence in an order that is up to chance.
  void AdoptOurEventIds(Json& recorded, const Json& ours) {
    if (recorded.contains("event_type")) recorded["id"] = OurEventId(recorded["id"]);
    if (!recorded.contains("events") || !ours.contains("events")) return;
    for (size_t i = 0; i < std::min(recorded["events"].size(), ours["events"].size()); ++i) {
      Json& id = recorded["events"][i]["id"];
      id = event_ids_.try_emplace(id, ours["events"][i]["id"]).first->second;
    }
  }

  std::string Compare(const std::string& path, const Json& recorded, const Reply& reply) {
    const auto kind = recorded.is_null() ? Reply::Kind::kDrop : Reply::Kind::kAnswer;
    if (reply.kind != kind) return "only one of the two dropped the connection";
    if (recorded.is_null()) return "";
    const std::string body = recorded["body"];
    const Json type = reply.content_type.empty() ? Json() : Json(reply.content_type);
    if (recorded["status"] != reply.status || recorded["content_type"] != type ||
        body.empty() != reply.body.empty()) {
      return "Amp said " + recorded.dump().substr(0, 500);
    }
    if (type != "application/json") return "";
    if (absl::EndsWith(path, "/manifest") || absl::StartsWith(body, R"({"kind":)")) {
      return body == reply.body ? "" : "the manifest's bytes differ";
    }
    Json theirs = Json::parse(body);
    const Json ours = Json::parse(reply.body);
    AdoptOurEventIds(theirs, ours);
    if (theirs.contains("path")) revision_paths_[theirs["path"]] = ours.value("path", "");
    const Json patch = Json::diff(Comparable(ours, path), Comparable(theirs, path));
    return patch.empty() ? "" : "to match Amp, apply " + patch.dump();
  }

  TestAmp amp_;
  // From the recorded value to ours.
  std::map<int64_t, int64_t> event_ids_;
  std::map<std::string, std::string> revision_paths_;
};

}  // namespace

ReplayResult Replay(const std::string& recording_path, const std::string& api) {
  Replayer replayer(api);
  ReplayResult result;
  std::ifstream recording(recording_path);
  std::string line;
  for (int number = 1; std::getline(recording, line); ++number) {
    const Json entry = Json::parse(line);
    const bool is_step = entry.contains("step");
    const std::string difference =
        is_step ? replayer.Step(entry) : replayer.Exchange(entry["request"], entry["response"]);
    if (!difference.empty()) {
      result.differences[number] = difference;
    } else if (!is_step) {
      ++result.exchanges_matched;
    }
  }
  return result;
}

}  // namespace ampsim
