#include "server/amp/composites.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "server/amp/jobs.h"
#include "server/amp/materialized.h"
#include "server/async/when_all.h"
#include "server/call/proto_time.h"

namespace ampgw::amp {
namespace {

// How many deployments are asked about a composite that was not made together with its parts.
constexpr size_t kMaxCandidates = 64;
// For an owner that Amp has not confirmed. A search that found none is repeated sooner at first,
// since Amp may have failed it or lagged.
constexpr absl::Duration kGuessLifetime = absl::Minutes(5);
constexpr absl::Duration kShortestMissLifetime = absl::Milliseconds(500);
constexpr absl::Duration kPatienceWithFailures = absl::Seconds(30);

using JobsById = std::map<int64_t, const v1::Job*>;

struct Owner {
  // Unset if there is none.
  std::optional<DatasetRef> pinned = {};
  bool confirmed = false;
};

struct OwnerMemo {
  Owner owner;
  absl::Time first_sought_at = absl::InfiniteFuture();
  absl::Time expires_at = absl::InfinitePast();
  absl::Time job_updated_at;
  // Of the last search.
  absl::Status failure;
};

// One attempt to find a composite's owner.
struct Search {
  // Amp answered, and asking again at once would not help.
  bool Tolerates(const absl::Status& status) {
    const bool failed = absl::IsPermissionDenied(status) || absl::IsInternal(status);
    if (failed) failure.Update(status);
    return failed || absl::IsNotFound(status);
  }

  Upstream upstream;
  const v1::Job& composite;
  const JobsById& known;
  // The first request that Amp refused or failed.
  absl::Status failure = {};
};

JobsById ById(const std::vector<v1::Job>& jobs) {
  JobsById by_id;
  for (const v1::Job& job : jobs) by_id[job.id()] = &job;
  return by_id;
}

// A deploy makes its jobs in one transaction, the composite first.
bool MadeTogether(const v1::Job& composite, const v1::Job& next) {
  return IsComposite(composite) && !IsComposite(next) &&
         call::FromProto(composite.created_at()) == call::FromProto(next.created_at());
}

// 0 if Amp does not say.
Task<int64_t> CompositeIdOf(Search& search, DatasetRef pinned) {
  const auto found = co_await FindMaterialized(search.upstream, std::move(pinned));
  if (search.Tolerates(found.status())) co_return 0;
  co_return (co_await Try(found)).value_or(Materialized()).composite_id;
}

// The dataset of the job that was made with it. That is all there is to go by once the dataset has
// been deleted.
Task<Owner> OwnerByNextJob(Search& search) {
  const v1::Job& composite = search.composite;
  if (composite.id() == INT64_MAX) co_return Owner();
  absl::StatusOr<v1::Job> next;
  if (const auto listed = search.known.find(composite.id() + 1); listed != search.known.end()) {
    next = *listed->second;
  } else {
    next = co_await ReadJob(search.upstream, composite.id() + 1);
  }
  if (search.Tolerates(next.status())) co_return Owner();
  const absl::StatusOr<DatasetRef> pinned = PinnedRefOf(co_await Try(next));
  if (!pinned.ok() || !MadeTogether(composite, *next)) co_return Owner();
  const int64_t id = co_await Try(CompositeIdOf(search, *pinned));
  co_return id == 0 || id == composite.id() ? Owner{*pinned, id != 0} : Owner();
}

// Likeliest first: a job that was made with no other composite, and that changed when this did. A
// `gc` job counts too, since it outlasts a deleted sync job.
std::vector<DatasetRef> CandidatesFor(const v1::Job& composite, const std::vector<v1::Job>& jobs) {
  const JobsById by_id = ById(jobs);
  std::set<std::pair<absl::string_view, absl::string_view>> synced;
  for (const v1::Job& job : jobs) {
    if (IsSyncJob(job)) synced.emplace(job.dataset(), job.manifest_hash());
  }
  std::map<std::tuple<bool, absl::Duration, int64_t>, DatasetRef> ranked;
  for (const v1::Job& job : jobs) {
    const absl::StatusOr<DatasetRef> pinned = PinnedRefOf(job);
    if (IsComposite(job) || !pinned.ok() || job.id() < 1) continue;
    if (!IsSyncJob(job) && synced.contains({job.dataset(), job.manifest_hash()})) continue;
    const auto before = by_id.find(job.id() - (IsSyncJob(job) ? 1 : 2));
    const bool has_another = before != by_id.end() && MadeTogether(*before->second, job);
    const absl::Duration apart = absl::AbsDuration(call::FromProto(job.updated_at()) -
                                                   call::FromProto(composite.updated_at()));
    ranked[{has_another, apart, job.id()}] = *pinned;
    if (ranked.size() > kMaxCandidates) ranked.erase(std::prev(ranked.end()));
  }
  std::vector<DatasetRef> candidates;
  candidates.reserve(ranked.size());
  for (const auto& [rank, pinned] : ranked) candidates.push_back(pinned);
  return candidates;
}

Task<Owner> FindOwner(Search& search) {
  const Upstream& upstream = search.upstream;
  const v1::Job& composite = search.composite;
  const Owner owner = co_await Try(OwnerByNextJob(search));
  if (owner.pinned.has_value() || Lacks(upstream, Feature::kMaterializedDatasets)) co_return owner;
  const absl::StatusOr<std::vector<v1::Job>> jobs = co_await ListAllJobs(upstream, {});
  if (search.Tolerates(jobs.status())) co_return Owner();
  co_await Try(jobs.status());
  for (const DatasetRef& pinned : CandidatesFor(composite, *jobs)) {
    const int64_t id = co_await Try(CompositeIdOf(search, pinned));
    if (id == composite.id()) co_return Owner{pinned, true};
  }
  co_return Owner();
}

std::shared_ptr<OwnerMemo> MemoOf(const Upstream& upstream, const v1::Job& composite) {
  // With its time, since a rebuilt controller uses the same ids again.
  const std::string item =
      absl::StrCat("composite ", composite.id(), " ",
                   absl::ToUnixMicros(call::FromProto(composite.created_at())));
  return upstream.controller->environment().cache.Memo<OwnerMemo>(
      {upstream.name(), upstream.controller->CredentialKey(upstream.call), kContentGroup, item});
}

Task<void> AddOwner(Upstream upstream, v1::Job& composite, const JobsById& known) {
  const std::shared_ptr<OwnerMemo> memo = MemoOf(upstream, composite);
  const absl::Time now = upstream.scheduler().Now();
  const absl::Time updated_at = call::FromProto(composite.updated_at());
  if (!memo->owner.confirmed && (memo->job_updated_at != updated_at || now >= memo->expires_at)) {
    // A new composite may mean that Amp has been upgraded.
    if (memo->first_sought_at == absl::InfiniteFuture() &&
        Lacks(upstream, Feature::kMaterializedDatasets)) {
      upstream.controller->ForgetFeature(Feature::kMaterializedDatasets);
    }
    Search search{upstream, composite, known};
    const Owner owner = co_await Try(FindOwner(search));
    // A composite stays its dataset's, also when nothing shows that any more.
    if (!memo->owner.confirmed && owner.pinned.has_value()) memo->owner = owner;
    memo->first_sought_at = std::min(memo->first_sought_at, now);
    memo->expires_at =
        now + (memo->owner.pinned.has_value() ? kGuessLifetime
                                              : std::clamp((now - memo->first_sought_at) / 4,
                                                           kShortestMissLifetime, kGuessLifetime));
    memo->job_updated_at = updated_at;
    memo->failure = search.failure;
  }
  if (const std::optional<DatasetRef>& pinned = memo->owner.pinned) {
    composite.set_dataset(pinned->Dataset());
    composite.set_manifest_hash(pinned->revision);
  }
  co_return absl::OkStatus();
}

}  // namespace

bool IsUnnamedComposite(const v1::Job& job) { return IsComposite(job) && job.dataset().empty(); }

void KeepName(const v1::Job& earlier, v1::Job& job) {
  if (!IsUnnamedComposite(job)) return;
  job.set_dataset(earlier.dataset());
  job.set_manifest_hash(earlier.manifest_hash());
}

absl::Status CheckNotAwaitingName(const Upstream& upstream, const v1::Job& job) {
  if (!IsUnnamedComposite(job)) return absl::OkStatus();
  const std::shared_ptr<OwnerMemo> memo = MemoOf(upstream, job);
  if (memo->failure.ok() ||
      upstream.scheduler().Now() - memo->first_sought_at >= kPatienceWithFailures) {
    return absl::OkStatus();
  }
  // Not Amp's own status, since a 403 would say that the token may not list jobs.
  return absl::UnavailableError(absl::StrCat("the dataset of composite job ", job.id(),
                                             " cannot be read: ", memo->failure.message()));
}

Task<void> NameComposites(Upstream upstream, std::vector<v1::Job>& jobs,
                          std::function<bool(const v1::Job&)> wanted) {
  JobsById known;
  std::vector<Task<void>> lookups;
  for (v1::Job& job : jobs) {
    if (!IsUnnamedComposite(job) || (wanted && !wanted(job))) continue;
    lookups.push_back(AddOwner(upstream, job, known));
  }
  if (lookups.empty()) co_return absl::OkStatus();
  known = ById(jobs);
  for (const absl::Status& outcome :
       co_await Try(async::WhenAll(std::move(lookups), kRequestsPerCall))) {
    co_await Try(outcome);
  }
  co_return absl::OkStatus();
}

Task<v1::Job> NameComposite(Upstream upstream, v1::Job job) {
  const JobsById none;
  if (IsUnnamedComposite(job)) co_await Try(AddOwner(std::move(upstream), job, none));
  co_return job;
}

Task<std::optional<v1::Job>> FindComposite(Upstream upstream, DatasetRef pinned) {
  if (const auto found = co_await Try(FindMaterialized(upstream, pinned))) {
    const absl::StatusOr<v1::Job> job = co_await ReadJob(upstream, found->composite_id);
    if (absl::IsNotFound(job.status())) co_return std::nullopt;
    co_return co_await Try(job);
  }
  if (!Lacks(upstream, Feature::kMaterializedDatasets)) co_return std::nullopt;
  std::vector<v1::Job> jobs = co_await Try(ListAllJobs(upstream, UnsettledStatuses()));
  co_await Try(NameComposites(upstream, jobs));
  const auto own = std::find_if(jobs.begin(), jobs.end(), [&pinned](const v1::Job& job) {
    return IsComposite(job) && job.dataset() == pinned.Dataset() &&
           job.manifest_hash() == pinned.revision;
  });
  co_return own == jobs.end() ? std::nullopt : std::optional(*own);
}

}  // namespace ampgw::amp
