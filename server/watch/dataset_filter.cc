#include "server/watch/dataset_filter.h"

#include "absl/strings/str_cat.h"
#include "server/amp/names.h"
#include "server/auth/rights.h"
#include "server/call/error.h"

namespace ampgw::watch {
namespace {

constexpr int kMaxNamedDatasets = 1000;

std::string NamespaceOfDataset(const std::string& dataset) {
  return dataset.substr(0, dataset.find('/'));
}

}  // namespace

bool DatasetFilter::Sees(const std::string& dataset) const {
  return caller->MayRead(dataset) && (ns.empty() || NamespaceOfDataset(dataset) == ns) &&
         (datasets.empty() || datasets.contains(dataset));
}

absl::StatusOr<DatasetFilter> ParseDatasetFilter(const Call& call,
                                                 const v1::WatchDatasetsRequest& request) {
  DatasetFilter filter{call.origin->caller, request.namespace_(), {}};
  const auto may_read = [&call](const std::string& ns) {
    return auth::RequireRole(call.caller(), ns, call::Role::kReader, "WatchDatasets");
  };
  if (!filter.ns.empty()) {
    if (absl::Status checked = amp::CheckNamespace(filter.ns); !checked.ok()) return checked;
    if (absl::Status allowed = may_read(filter.ns); !allowed.ok()) return allowed;
  }
  if (request.datasets_size() > kMaxNamedDatasets) {
    return call::InvalidRequest(absl::StrCat("datasets holds more than ", kMaxNamedDatasets,
                                             " names: watch their namespace instead"));
  }
  for (const std::string& name : request.datasets()) {
    const auto dataset = amp::ParseDataset(name, amp::RevisionRule::kNone);
    if (!dataset.ok()) return dataset.status();
    if (!filter.ns.empty() && filter.ns != dataset->ns) {
      return call::InvalidRequest(absl::StrCat("dataset ", call::Quoted(name),
                                               " is not in namespace ", call::Quoted(filter.ns)));
    }
    if (absl::Status allowed = may_read(dataset->ns); !allowed.ok()) return allowed;
    filter.datasets.insert(dataset->Dataset());
  }
  return filter;
}

bool WantedDatasets::Has(const std::string& dataset) const {
  return namespaces_.contains("") || namespaces_.contains(NamespaceOfDataset(dataset)) ||
         named_.contains(dataset);
}

void WantedDatasets::Count(const DatasetFilter& filter, int step) {
  const auto count = [step](std::map<std::string, int>& counts, const std::string& name) {
    counts[name] += step;
    if (counts[name] == 0) counts.erase(name);
  };
  if (filter.datasets.empty()) count(namespaces_, filter.ns);
  for (const std::string& dataset : filter.datasets) count(named_, dataset);
}

}  // namespace ampgw::watch
