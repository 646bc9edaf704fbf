#include "server/watch/polling/dataset_filter.h"

#include "absl/strings/str_cat.h"
#include "server/amp/rules/names.h"
#include "server/call/error.h"

namespace ampgw::watch {
namespace {

constexpr int kMaxNamedDatasets = 1000;

}  // namespace

bool DatasetFilter::Sees(const std::string& dataset) const {
  return view.Shows(dataset) && (ns.empty() || call::NamespaceIn(dataset) == ns) &&
         (datasets.empty() || datasets.contains(dataset));
}

absl::StatusOr<DatasetFilter> ParseDatasetFilter(call::View view,
                                                 const v1::WatchDatasetsRequest& request) {
  DatasetFilter filter{std::move(view), request.namespace_(), {}};
  if (!filter.ns.empty()) {
    if (absl::Status checked = amp::CheckNamespace(filter.ns); !checked.ok()) return checked;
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

    filter.datasets.insert(dataset->Dataset());
  }
  return filter;
}

bool WantedDatasets::Has(const std::string& dataset) const {
  return namespaces_.contains("") || namespaces_.contains(call::NamespaceIn(dataset)) ||
         named_.contains(dataset);
}

void WantedDatasets::Count(const DatasetFilter& filter, int step) {
  const auto count = [step](auto& counts, const std::string& name) {
    counts[name] += step;
    if (counts[name] == 0) counts.erase(name);
  };
  if (filter.datasets.empty()) {
    const bool by_view = filter.ns.empty() && !filter.view.whole();
    for (const std::string& ns : by_view ? *filter.view.namespaces : std::vector{filter.ns})
      count(namespaces_, ns);
  }
  for (const std::string& dataset : filter.datasets) count(named_, dataset);
}

}  // namespace ampgw::watch
