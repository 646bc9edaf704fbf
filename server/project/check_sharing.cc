#include "server/project/check_sharing.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "server/amp/revisions.h"
#include "server/call/reasons.h"
#include "server/json/writer.h"
#include "server/project/decide.h"

namespace ampgw::project {
namespace {

// The manifests that have a job or a table, by their content.
class ContentIndex {
 public:
  explicit ContentIndex(const inventory::Inventory& held) : held_(held) {
    for (const auto& [hash, entry] : held.entries()) {
      if (entry.content && held.IsDeployed(hash)) hashes_.emplace(KeyOf(*entry.content), hash);
    }
  }

  // Empty if there is none.
  std::string Find(const Content& content) const {
    for (auto [same, end] = hashes_.equal_range(KeyOf(content)); same != end; ++same) {
      if (amp::Differences(*held_.At(same->second).content, content).empty()) return same->second;
    }
    return "";
  }

 private:
  static std::string KeyOf(const Content& content) {
    return absl::StrCat(json::StringMap(content.dependencies),
                        json::StringMap(content.sql_by_table), content.network, " ",
                        content.start_block);
  }

  const inventory::Inventory& held_;
  std::multimap<std::string, std::string> hashes_;
};

// A dataset that made or writes the tables still holds them, and the caller is no operator there.
bool IsClaimed(const inventory::Inventory& held, const std::string& hash,
               const call::Caller& caller) {
  const inventory::Entry& entry = held.At(hash);
  const auto claims = [&](const std::string& name) {
    return entry.holders.contains(name) && caller.RoleIn(name) < call::Role::kOperator;
  };
  const v1::Job* writer = held.WriterOf(hash);
  return std::any_of(entry.tables.begin(), entry.tables.end(), [&](const auto& table) {
    return table.second.active() && (claims(amp::MadeFor(table.second).Dataset()) ||
                                     (writer != nullptr && claims(writer->dataset())));
  });
}

}  // namespace

void CheckSharing(const inventory::Inventory& held, const call::Caller& caller,
                  const Wanted& wanted, const Observed& observed, v1::ProjectPlan& plan,
                  Findings& findings) {
  if (std::none_of(plan.datasets().begin(), plan.datasets().end(), StartsJob)) return;
  const ContentIndex deployed(held);
  for (int index = 0; index < plan.datasets_size(); ++index) {
    const WantedDataset& dataset = wanted[index];
    v1::DatasetPlan& entry = *plan.mutable_datasets(index);
    if (!HasStep(entry, v1::PROJECT_ACTION_DEPLOY)) continue;
    std::string hash = entry.manifest_hash();
    if (hash.empty()) hash = deployed.Find(PinnedContent(dataset, PinsOf(dataset, observed, plan)));

    if (const v1::Job* job = FindSharedJob(held, dataset, hash)) {
      findings.Warn(dataset.place(), finding::kSharedTables, DescribeSharedJob(*job, caller));
      for (v1::ProjectStep& step : *entry.mutable_steps()) {
        if (step.action() == v1::PROJECT_ACTION_DEPLOY)
          step.set_description("use the other name's job");
      }
    } else if (caller.RoleIn(dataset.name) >= call::Role::kOperator &&
               IsClaimed(held, hash, caller) &&
               (held.WriterOf(hash) == nullptr || held.WriterOf(hash)->dataset() != dataset.name)) {
      findings.Error(
          dataset.place(), reason::kRoleRequired,
          "another namespace has the same manifest, and so its tables, but no job fills them. "
          "That namespace must start its job or retire its name, unless an operator of both "
          "applies this");
    }
  }
}

}  // namespace ampgw::project
