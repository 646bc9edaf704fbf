#pragma once

// From an exported `Project` to files that `ReadProject` reads back as the same project.

#include <filesystem>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "client/cli/project/reader.h"

namespace ampgw::cli {

// Texts by their path within the project.
using ProjectFiles = std::map<std::string, std::string>;

// Whatever the names in `project` are, the paths stay inside its folder, and differ in more than
// case. Overrides are not written: an export has none.
ProjectFiles ProjectAsFiles(const v1::Project& project);

// Unless `overwrite`, it writes nothing if one of the files exists with other content. That error
// ends with `advice`.
absl::Status WriteProjectFolder(const std::string& folder, const ProjectFiles& files,
                                bool overwrite, const char* advice = ", or add --force");

// By way of a new file, so that a full disk or a link at `path` damages nothing. A file keeps its
// permissions.
absl::Status ReplaceFile(const std::filesystem::path& path, const std::string& text);

std::string TomlString(const std::string& text);
std::string TomlKey(const std::string& name);
// Amp stores one line, which nobody can review.
std::string IndentedJson(const std::string& json);

}  // namespace ampgw::cli
