#include "client/cli/views/retire_view.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace ampgw::cli {
namespace {

constexpr char kSizeUnknown[] = "size unknown";

// Stops at the most that `FormatBytes` takes.
int64_t AddBytes(int64_t sum, uint64_t bytes) {
  return sum + static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX - sum));
}

}  // namespace

std::string RetiredParts(const v1::RetireDatasetResponse& response) {
  std::vector<std::string> parts;
  parts.reserve(response.deleted_versions().size() + response.deleted_job_ids().size() + 2);
  for (const std::string& version : response.deleted_versions()) {
    parts.push_back("version " + version);
  }
  for (const int64_t id :
       std::set<int64_t>(response.deleted_job_ids().begin(), response.deleted_job_ids().end())) {
    parts.push_back("job " + FormatJob(response.controller(), id));
  }
  if (!response.deleted_tables().empty()) parts.push_back(FilesOf(response.deleted_tables()));
  if (response.dataset_deleted()) parts.emplace_back("the dataset itself");
  if (parts.size() < 2) return absl::StrJoin(parts, "");
  return absl::StrCat(absl::StrJoin(parts.begin(), parts.end() - 1, ", "), " and ", parts.back());
}

std::string FilesOf(const RetiredTables& tables) {
  int64_t bytes = 0;
  bool all_known = true;
  for (const v1::RetiredTable& table : tables) {
    bytes = AddBytes(bytes, table.size_bytes());
    all_known = all_known && table.has_size_bytes();
  }
  std::string size = FormatBytes(bytes);
  if (!all_known) size = bytes == 0 ? kSizeUnknown : "at least " + size;
  return absl::StrCat("the files of ", CountOf(tables.size(), "table"), " (", size, ")");
}

Lines RetiredDetails(const RetiredTables& tables,
                     const google::protobuf::RepeatedPtrField<std::string>& notes,
                     const std::string& indent) {
  Lines rows;
  rows.reserve(tables.size());
  for (const v1::RetiredTable& table : tables) {
    rows.push_back(
        {absl::StrCat(indent, "table ", table.name()),
         table.has_size_bytes() ? FormatBytes(AddBytes(0, table.size_bytes())) : kSizeUnknown,
         {absl::StrCat("revision ", table.revision_id(), " of manifest ",
                       ShortHash(table.manifest_hash())),
          Style::kDim}});
  }
  Lines lines = AlignColumns(rows);
  for (const std::string& note : notes) lines.push_back({indent + note});
  return lines;
}

}  // namespace ampgw::cli
