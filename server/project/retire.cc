#include "server/project/retire.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/call/reasons.h"
#include "server/project/plan.h"
#include "server/project/remove.h"

namespace ampgw::project {
namespace {

// Empty for a version that is already gone.
Task<std::vector<Retirement>> FindAsked(Rpcs rpcs, amp::DatasetRef named) {
  const inventory::Inventory& held = rpcs.held();
  const std::vector<std::string> known = held.AllHashesOf(named.Dataset());
  if (known.empty()) {
    co_return rpcs.upstream.Error(absl::StatusCode::kNotFound, reason::kDatasetNotFound,
                                  absl::StrCat("dataset ", named.Dataset(), " not found"));
  }
  std::vector<Retirement> asked;
  if (named.revision.empty()) {
    for (const std::string& hash : known) {
      asked.push_back(
          {{named.At(hash), held.VersionsHolding(named.At(hash))}, /*with_dataset=*/true});
    }
  } else if (amp::IsHash(named.revision)) {
    // No tag, job or table shows that this hash is the dataset's, and Amp would take any.
    if (std::count(known.begin(), known.end(), named.revision) == 0) {
      co_await Try(amp::Resolve(rpcs.upstream, named));
    }
    asked.push_back({{named}});
  } else if (const std::string hash = held.HashOf(named); !hash.empty()) {
    asked.push_back({{named.At(hash), {named.revision}}});
  }
  co_return asked;
}

void Describe(const inventory::Inventory& held, const Retirement& retirement,
              v1::RetireDatasetResponse& response) {
  if (!retirement.with_dataset) response.set_manifest_hash(retirement.pinned.revision);
  for (const std::string& version : retirement.versions) response.add_deleted_versions(version);
  for (const v1::Job& job : retirement.jobs) response.add_deleted_job_ids(job.id());
  for (const v1::Revision& table : retirement.tables) response.add_deleted_revision_ids(table.id());
  response.mutable_deleted_tables()->MergeFrom(DescribeTables(held, retirement));
  for (const std::string& note : retirement.notes) response.add_notes(note);
}

}  // namespace

Task<v1::RetireDatasetResponse> Retire(Rpcs rpcs, amp::DatasetRef named,
                                       const v1::RetireDatasetRequest& request) {
  const amp::Upstream& upstream = rpcs.upstream;
  const inventory::Inventory& held = rpcs.held();
  co_await Try(rpcs.loader().ReadDataset(upstream, named));
  co_await Try(rpcs.loader().ReadJobs(upstream));
  co_await Try(rpcs.loader().ReadTables(upstream));
  std::vector<Retirement> all = co_await Try(FindAsked(rpcs, named));
  if (!all.empty()) co_await Try(ReadForRetiring(rpcs, all, request.delete_data()));
  SortReadersFirst(held, all);

  v1::RetireDatasetResponse response;
  response.set_controller(upstream.name());
  response.set_dataset_deleted(named.revision.empty() && held.Exists(named.Dataset()));
  std::vector<std::string> parts = {upstream.name(), named.ToString()};
  for (Retirement& one : all) {
    absl::StatusOr<Retirement> decided =
        DecideRetirement(held, rpcs.caller(), one, request.delete_data());
    if (!decided.ok()) co_return CannotRetire(upstream, named, decided.status());
    one = *std::move(decided);
    co_await Try(AddComposite(upstream, one));
    parts.push_back(Summary(one));
  }
  response.set_fingerprint(FingerprintOf(parts));
  if (!request.fingerprint().empty() && request.fingerprint() != response.fingerprint()) {
    co_return CannotRetire(upstream, named,
                           call::Error(absl::StatusCode::kFailedPrecondition, reason::kPlanChanged,
                                       "what it would remove has changed, so nothing was removed"));
  }
  if (request.delete_data()) co_await Try(ReadSizes(rpcs, all));
  for (const Retirement& one : all) Describe(held, one, response);
  if (request.validate_only() || all.empty()) co_return response;

  absl::Status refusal;
  co_await Try(Remove(rpcs, std::move(all), [&](size_t, const absl::StatusOr<uint64_t>& files) {
    refusal.Update(files.status());
    response.set_files_deleted(response.files_deleted() + files.value_or(0));
  }));
  co_await Try(refusal);
  co_return response;
}

}  // namespace ampgw::project
