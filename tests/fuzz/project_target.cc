// The input is `amp-project.toml`, then a form feed, then the text of every file that it names.
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/project/reader.h"
#include "client/cli/project/writer.h"
#include "tests/fuzz/targets.h"

namespace ampgw::fuzz {
namespace {

cli::ProjectReading ReadProjectInput(const std::string& input) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(input, absl::MaxSplits('\f', 1));
  return *cli::ReadProject([&](const std::string& path) -> absl::StatusOr<std::string> {
    if (path == cli::kProjectFile) return parts.first;
    if (parts.second.empty()) return absl::InvalidArgumentError("no such file");
    return parts.second;
  });
}

}  // namespace

void FuzzProject(const std::string& input) {
  if (!IsUtf8(input)) return;  // Refused when the file is read.
  const cli::ProjectReading reading = ReadProjectInput(input);
  const std::string bytes = reading.project.SerializeAsString();
  Require(cli::v1::Project().ParseFromString(bytes));
  for (const cli::v1::ProjectFinding& mistake : reading.mistakes) {
    Require(!mistake.location().file().empty() && IsUtf8(mistake.message()));
  }
  if (!absl::StrContains(input, '\r')) {
    const std::string windows = absl::StrReplaceAll(input, {{"\n", "\r\n"}});
    Require(ReadProjectInput(windows).project.SerializeAsString() == bytes);
  }
  if (!reading.mistakes.empty()) return;

  const cli::ProjectFiles files = cli::ProjectAsFiles(reading.project);
  for (const auto& [path, text] : files) Require(path[0] != '/' && !absl::StrContains(path, ".."));
  const auto again = cli::ReadProject([&](const std::string& path) { return files.at(path); });
  Require(again->mistakes.empty());
  Require(again->project.datasets_size() == reading.project.datasets_size());
}

}  // namespace ampgw::fuzz
