#pragma once

// The files that a project names. A mistake is recorded, and reading goes on.

#include <map>
#include <optional>
#include <string>

#include "client/cli/project/toml_checker.h"

namespace ampgw::cli {

struct NamedFile {
  std::string text;
  // Its first line that is not blank.
  v1::SourceLocation location;
};

class NamedFiles {
 public:
  // Both must outlive it.
  NamedFiles(const ProjectFileSource& source, TomlChecker& check)
      : source_(source), check_(check) {}

  // Each reads the file whose path is the value of `entry`. With a `kind`, it replaces variables.
  std::optional<NamedFile> Text(const TomlEntry& entry, const char* example,
                                std::optional<TextKind> kind);
  std::optional<NamedFile> JsonObject(const TomlEntry& entry, const char* example,
                                      std::optional<TextKind> kind);
  // Only its events.
  std::optional<NamedFile> Abi(const TomlEntry& entry);

 private:
  absl::StatusOr<std::string> Load(const std::string& path);

  const ProjectFileSource& source_;
  TomlChecker& check_;
  size_t bytes_ = 0;
  // By path: many contracts can share one large artifact.
  std::map<std::string, NamedFile> abis_;
};

}  // namespace ampgw::cli
