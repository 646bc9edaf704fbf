// The exchanges that were recorded from real controllers.
#pragma once

#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"

namespace ampgw::test {

struct RecordedExchange {
  // Such as `2026-04/job-fails.jsonl:12`.
  std::string place;
  std::string method;
  // Without the query.
  std::string path;
  // 0 when Amp closed the connection.
  int status = 0;
  std::string body;
};

inline std::vector<RecordedExchange> Recordings(const std::string& release) {
  const std::filesystem::directory_iterator folder(AMPGW_SOURCE_DIR "/tests/recordings/" + release);
  std::vector<RecordedExchange> exchanges;
  for (const std::filesystem::path& file :
       std::set<std::filesystem::path>(begin(folder), end(folder))) {
    std::ifstream lines(file);
    int number = 0;
    for (std::string line; std::getline(lines, line);) {
      ++number;
      const auto entry = nlohmann::json::parse(line);
      if (!entry.contains("request")) continue;
      const std::string target = entry["request"]["path"];
      const nlohmann::json& response = entry["response"];
      exchanges.push_back({absl::StrCat(release, "/", file.filename().string(), ":", number),
                           entry["request"]["method"], target.substr(0, target.find('?')),
                           response.is_null() ? 0 : response["status"].get<int>(),
                           response.is_null() ? "" : response["body"].get<std::string>()});
    }
  }
  return exchanges;
}

}  // namespace ampgw::test
