#include "server/project/retire.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/revisions.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/project/leftovers.h"
#include "server/project/stop_jobs.h"

namespace ampgw::project {
namespace {

absl::Status Refusal(const amp::Upstream& upstream, const amp::DatasetRef& named,
                     absl::string_view reason, absl::string_view why,
                     absl::StatusCode code = absl::StatusCode::kFailedPrecondition) {
  return upstream.Error(code, reason, absl::StrCat("cannot retire ", named.ToString(), ": ", why));
}

Task<Retirement> CheckRetirement(amp::Upstream upstream, const Observed& observed,
                                 amp::DatasetRef named, const RetireOptions& options) {
  const amp::DatasetRef pinned = named.At(observed.HashOf(named));
  if (observed.VersionsOf(named.Dataset()).latest_hash() == pinned.revision) {
    co_return Refusal(upstream, named, reason::kCannotDeleteLatestVersion,
                      "latest points at its manifest. Publish a higher version first");
  }
  const bool by_hash = amp::IsHash(named.revision);
  const std::vector<std::string> asked = by_hash ? options.versions : std::vector{named.revision};
  Retirement retirement{pinned, {}};
  std::vector<std::string> staying;
  for (std::string& version : observed.VersionsHolding(pinned)) {
    const bool goes = std::count(asked.begin(), asked.end(), version) > 0;
    (goes ? retirement.versions : staying).push_back(std::move(version));
  }
  retirement.whole = staying.empty();
  if (!retirement.whole && (by_hash || options.delete_data)) {
    co_return Refusal(upstream, named, reason::kManifestInUse,
                      absl::StrCat("version ", absl::StrJoin(staying, ", "),
                                   " holds the same manifest, and so the same tables"));
  }
  Usage usage;
  if (observed.all_jobs.ok()) {
    co_await Try(AddDeployedReaders(upstream, observed, usage));
    co_await Try(AddHolders(upstream, pinned.revision, usage));
  }
  const absl::Status unused = CheckUnused(retirement, observed, usage, upstream.call.caller());
  if (unused.ok()) co_return retirement;
  co_return Refusal(upstream, named, call::InfoOf(unused).reason, unused.message(), unused.code());
}

// Inactive ones too: an interrupted call may have deactivated them.
Task<std::vector<v1::Revision>> RevisionsOf(amp::Upstream upstream, amp::DatasetRef pinned) {
  constexpr int kRevisionsPerPage = 1000;
  amp::RevisionQuery query{std::nullopt, std::nullopt, kRevisionsPerPage};
  std::vector<v1::Revision> found;
  for (;;) {
    const std::vector<v1::Revision> page = co_await Try(amp::ListRevisions(upstream, query));
    for (const v1::Revision& revision : page) {
      if (revision.metadata().manifest_hash() == pinned.revision) found.push_back(revision);
    }
    if (std::ssize(page) < query.limit) co_return found;
    query.before_id = page.back().id();
  }
}

// NOT_FOUND means that another call was quicker.
template <typename Response, typename Request>
Task<Response> Remove(const Rpcs& rpcs, Request request) {
  absl::StatusOr<Response> response = co_await rpcs.Run<Response>(std::move(request));
  if (absl::IsNotFound(response.status())) co_return Response();
  co_return response;
}

// Gives the number of files.
Task<uint64_t> DeleteRevision(const Rpcs& rpcs, amp::DatasetRef pinned, v1::Revision revision) {
  if (revision.active()) {
    v1::DeactivateRevisionRequest deactivate;
    deactivate.set_dataset(pinned.ToString());
    deactivate.set_table_name(revision.metadata().table_name());
    // Here and below: CheckRetirement has looked for readers, and a refusal now would leave half.
    deactivate.set_force(true);
    co_await Try(Remove<v1::DeactivateRevisionResponse>(rpcs, deactivate));
  }
  v1::TruncateRevisionRequest truncate;
  truncate.set_id(revision.id());
  truncate.set_force(true);
  co_return (co_await Try(Remove<v1::TruncateRevisionResponse>(rpcs, truncate))).files_deleted();
}

}  // namespace

Task<v1::RetireDatasetResponse> Retire(Rpcs rpcs, amp::DatasetRef named, RetireOptions options) {
  const amp::Upstream& upstream = rpcs.upstream;
  v1::RetireDatasetResponse response;
  response.set_controller(upstream.name());
  const Observed observed = co_await Try(ObserveVersions(upstream, std::vector{named}));
  const std::vector<std::string> known = observed.HashesOf(named.Dataset());
  if (known.empty()) {
    co_return upstream.Error(absl::StatusCode::kNotFound, reason::kDatasetNotFound,
                             absl::StrCat("dataset ", named.Dataset(), " not found"));
  }
  const std::string hash = observed.HashOf(named);
  if (hash.empty()) co_return response;
  if (std::count(known.begin(), known.end(), hash) == 0) {
    // No tag or job shows that this hash is the dataset's, and Amp would take any.
    co_await Try(amp::Resolve(upstream, named));
  }
  response.set_manifest_hash(hash);
  const Retirement retirement = co_await Try(CheckRetirement(upstream, observed, named, options));

  for (const std::string& version : retirement.versions) {
    v1::DeleteDatasetVersionRequest request;
    request.set_dataset(named.At(version).ToString());
    co_await Try(rpcs.CheckReaders<v1::DeleteDatasetVersionResponse>(
        request, absl::StrCat("To go on anyway, delete ", request.dataset(),
                              " with force, and retire ", named.At(hash).ToString())));
  }

  std::vector<v1::Job> jobs = retirement.whole ? observed.JobsOf(hash) : std::vector<v1::Job>();
  jobs = co_await Try(WithComposite(upstream, retirement.pinned, std::move(jobs)));
  std::stable_partition(jobs.begin(), jobs.end(),
                        [](const v1::Job& job) { return !amp::IsSyncJob(job); });
  if (!options.validate_only) co_await Try(StopJobs(rpcs, jobs));
  std::vector<v1::Revision> revisions;
  if (options.delete_data) revisions = co_await Try(RevisionsOf(upstream, retirement.pinned));

  for (const v1::Revision& revision : revisions) response.add_deleted_revision_ids(revision.id());
  for (const v1::Job& job : jobs) response.add_deleted_job_ids(job.id());
  for (const std::string& version : retirement.versions) response.add_deleted_versions(version);
  if (options.validate_only) co_return response;

  for (const v1::Revision& revision : revisions) {
    const uint64_t files = co_await Try(DeleteRevision(rpcs, retirement.pinned, revision));
    response.set_files_deleted(response.files_deleted() + files);
  }
  for (const v1::Job& job : jobs) {
    v1::DeleteJobRequest request;
    request.mutable_job()->set_id(job.id());
    co_await Try(Remove<v1::DeleteJobResponse>(rpcs, request));
  }
  for (const std::string& version : retirement.versions) {
    v1::DeleteDatasetVersionRequest request;
    request.set_dataset(named.At(version).ToString());
    request.set_force(true);
    co_await Try(Remove<v1::DeleteDatasetVersionResponse>(rpcs, request));
  }
  co_return response;
}

}  // namespace ampgw::project
