#include "server/amp/descriptor.h"

#include "server/amp/datasets.h"
#include "server/amp/rules/raw_tables.h"
#include "server/amp/rules/sync_options.h"
#include "server/call/error.h"

namespace ampgw::amp {

Task<void> CheckDescriptor(Upstream upstream, std::string descriptor_json) {
  const json::Document document =
      co_await Try(upstream.ParseDocument("descriptor_json", descriptor_json));
  const json::Value descriptor = document.root();
  const v1::RetryStrategy retry = DecodeRetry(descriptor["retry_strategy"]);
  // Amp would also take an array for an object, so what cannot be read here must not pass.
  if (!document.status().ok()) co_return call::InvalidRequest(document.status().message());
  co_await Try(CheckBackoff(retry));

  const absl::StatusOr<DatasetRef> pinned =
      ParseDataset(absl::StrCat(descriptor["dataset_namespace"].StringOrEmpty(), "/",
                                descriptor["dataset_name"].StringOrEmpty(), "@",
                                descriptor["manifest_hash"].StringOrEmpty()),
                   RevisionRule::kRequired);
  if (!pinned.ok() || descriptor["kind"].StringOrEmpty() == "gc") co_return absl::OkStatus();
  const auto dataset = co_await ResolveForJob(upstream, *pinned);
  // If the manifest cannot be read, Amp decides whether to take the job.
  if (!dataset.ok()) co_return absl::OkStatus();
  co_await Try(CheckVerify(VerifyOf(descriptor), **dataset));
  co_return CheckTablesOfKind(**dataset);
}

}  // namespace ampgw::amp
