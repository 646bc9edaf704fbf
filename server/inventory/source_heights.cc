#include "server/inventory/source_heights.h"

#include <map>

#include "absl/strings/ascii.h"
#include "server/amp/rules/sync_options.h"
#include "server/inventory/sql_use.h"

namespace ampgw::inventory {

Heights KnownHeights(const Inventory& held, const std::string& hash, Targets& targets) {
  const amp::Shared<amp::Content>& content = held.At(hash).content;
  if (content != nullptr && !content->has_tables_to_fill()) return {};
  absl::StatusOr<Heights> heights = held.HeightsOf(hash);
  targets.unknown.Update(heights.status());
  return std::move(heights).value_or(Heights());
}

Targets TargetsFromSources(const Inventory& held, const std::string& hash,
                           std::optional<uint64_t> end) {
  Targets targets;
  const amp::Shared<amp::Content>& content = held.At(hash).content;
  if (content == nullptr) return targets;
  std::map<QualifiedName, Height> sources;
  Height lowest;
  for (const auto& [alias, source] : held.SourcesOf(hash)) {
    for (const auto& [table, height] : KnownHeights(held, source.revision, targets)) {
      sources[{absl::AsciiStrToLower(alias), absl::AsciiStrToLower(table)}] = height;
      lowest = Lower(lowest, height);
    }
  }
  for (const auto& [table, sql] : content->sql_by_table) {
    Height& target = targets.heights[table];
    const auto names = QualifiedNamesIn(sql);
    for (const auto& name : names.value_or(std::set<QualifiedName>())) {
      // A sibling may read any of them.
      if (name.first == "self") target = Lower(target, lowest);
      const auto source = sources.find(name);
      if (source != sources.end()) target = Lower(target, source->second);
    }
    if (target.empty()) target = lowest;
    if (end && target.block > end) target = {end};
  }
  return targets;
}

Targets TargetsFromSources(const Inventory& held, const v1::Job& job) {
  if (job.status() == v1::JOB_STATUS_COMPLETED) return {};
  return TargetsFromSources(held, job.manifest_hash(), amp::EndOf(job).end_block);
}

}  // namespace ampgw::inventory
