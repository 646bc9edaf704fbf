#include "server/diagnosis/commands.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace ampgw::diagnosis {
namespace {

std::string ShellWords(std::initializer_list<std::string> words) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+./@", c);
  };
  std::string text;
  for (const std::string& word : words) {
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) {
      absl::StrAppend(&text, " ", word);
    } else {
      absl::StrAppend(&text, " '", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
    }
  }
  return text;
}

}  // namespace

std::string Command(absl::string_view controller, absl::string_view verb,
                    std::initializer_list<std::string> words) {
  return absl::StrCat("ampgw ", verb, ShellWords(words), " --controller ", controller);
}

std::string JobCommand(absl::string_view verb, const v1::Job& job,
                       std::initializer_list<std::string> words) {
  return absl::StrCat("ampgw jobs ", verb, " ", job.controller(), "/", job.id(), ShellWords(words));
}

}  // namespace ampgw::diagnosis
