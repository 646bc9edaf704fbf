#include "client/cli/project/folder.h"

#include <algorithm>
#include <filesystem>
#include <istream>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/request_builder.h"

namespace ampgw::cli {
namespace {

namespace fs = std::filesystem;

// `folder` is canonical. In a linked work tree or a submodule, `.git` is a file.
fs::path WorkTreeOrSelf(const fs::path& folder) {
  std::error_code error;
  for (fs::path above = folder;; above = above.parent_path()) {
    if (fs::exists(above / ".git", error)) return above;
    if (!above.has_relative_path()) return folder;
  }
}

// `roots` are canonical.
absl::Status CheckWithin(const std::vector<fs::path>& roots, const fs::path& file) {
  const auto refuse = [&file](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("cannot read ", file.string(), ": ", why));
  };
  std::error_code error;
  // Weakly, so that the answer does not tell whether a file outside exists.
  const fs::path real = fs::weakly_canonical(fs::current_path(error) / file, error);
  if (error) return refuse(error.message());
  for (const fs::path& root : roots) {
    const auto [unmatched, below] =
        std::mismatch(root.begin(), root.end(), real.begin(), real.end());
    if (unmatched != root.end()) continue;
    // A pipeline's checkout often keeps its token there.
    const auto is_git = [](const fs::path& part) {
      return absl::EqualsIgnoreCase(part.string(), ".git");
    };
    return std::any_of(below, real.end(), is_git) ? refuse("it leads into .git") : absl::OkStatus();
  }
  return refuse(absl::StrCat("it leads outside ", roots.back().string(),
                             "; if you trust the project, allow more with --root"));
}

}  // namespace

absl::StatusOr<ProjectReading> ReadProjectFolder(const std::string& folder, const std::string& root,
                                                 const ProjectSettings& settings) {
  std::error_code error;
  const fs::path own = fs::canonical(fs::path(folder) / ".", error);
  if (error) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot read ", (fs::path(folder) / kProjectFile).string(), ": ", error.message()));
  }
  std::vector<fs::path> roots = {WorkTreeOrSelf(own)};
  if (!root.empty()) {
    roots.push_back(fs::canonical(root, error));
    if (!fs::is_directory(roots.back(), error)) {
      return absl::InvalidArgumentError(absl::StrCat("--root: ", root, " is not a folder"));
    }
  }
  return ReadProject(
      [&](const std::string& path) -> absl::StatusOr<std::string> {
        const fs::path file = fs::path(folder) / path;
        if (absl::Status within = CheckWithin(roots, file); !within.ok()) return within;
        std::istream no_input(nullptr);
        return ReadTextFile(file.string(), no_input);
      },
      settings);
}

}  // namespace ampgw::cli
