#include "server/project/definition/limits.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/json/document.h"

namespace ampgw::project {
namespace {

constexpr size_t kMaxTables = 50'000;

struct ProjectSize {
  size_t tables = 0;
  size_t dependencies = 0;
  size_t checks = 0;
  // Of a dataset's name and version.
  size_t longest_name = 0;
};

// A document's mistakes are left for the findings.
void AddSize(const v1::ProjectDataset& dataset, int max_json_depth, ProjectSize& size) {
  size.tables += dataset.tables().size();
  size.dependencies += dataset.dependencies().size();
  size.checks += dataset.checks().size();
  for (const v1::ProjectTable& table : dataset.tables())
    size.checks += table.unique().size() + table.not_null().size();
  size.longest_name = std::max(size.longest_name, dataset.name().size() + dataset.version().size());
  if (dataset.manifest_json().empty()) return;
  const auto manifest = json::Document::ParseObject("", dataset.manifest_json(), max_json_depth);
  if (!manifest.ok()) return;
  size.tables += manifest->root()["tables"].MembersIfAny().size();
  size.dependencies += manifest->root()["dependencies"].MembersIfAny().size();
}

}  // namespace

absl::Status CheckLimits(const v1::Project& project, int max_json_depth) {
  ProjectSize size;
  for (const v1::ProjectDataset& one : project.datasets()) AddSize(one, max_json_depth, size);
  for (const auto& one : project.overrides()) AddSize(one.dataset(), max_json_depth, size);
  absl::Status status;
  const auto check = [&status](size_t count, size_t limit, absl::string_view what) {
    if (count <= limit) return;
    status.Update(call::InvalidRequest(
        absl::StrCat("a project can have at most ", limit, " ", what, ", and this has ", count)));
  };
  check(project.datasets().size(), 5'000, "datasets");
  check(project.overrides().size(), 20'000, "overrides");
  check(size.tables, kMaxTables, "tables");
  check(size.checks, 10'000, "checks");
  check(size.dependencies, 20'000, "dependencies");
  // A plan spells out each dependency, several times.
  check(size.dependencies * (project.namespace_().size() + size.longest_name), size_t{4} << 20,
        "bytes of dependencies, each counted as its longest namespace/name@version");
  return status;
}

absl::Status GeneratedSize::Add(const v1::ProjectDataset& expanded) {
  tables_ += expanded.tables().size();
  for (const v1::ProjectTable& table : expanded.tables()) sql_bytes_ += table.sql().size();
  if (tables_ <= kMaxTables && sql_bytes_ <= size_t{64} << 20) return absl::OkStatus();
  return call::InvalidRequest(absl::StrCat("a project can have at most ", kMaxTables,
                                           " tables and 64 MiB of SQL, with those of its events"));
}

}  // namespace ampgw::project
