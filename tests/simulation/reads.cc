#include "tests/simulation/reads.h"

#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/job_service.pb.h"

namespace ampgw::simulation {
namespace {

// When Amp made the last of the `changes` that were known before `rpc` began.
absl::Time LastKnown(const std::vector<Replica::Change>& changes, const Rpc& rpc,
                     const Installation& amp, const std::string& dataset) {
  absl::Time last = absl::InfinitePast();
  for (const Replica::Change& change : changes) {
    if (change.amp == &amp && change.dataset == dataset && change.calls <= rpc.number) {
      last = std::max(last, change.at);
    }
  }
  return last;
}

bool LabelledStale(const Rpc& rpc) { return rpc.call->report().cache == call::CacheResult::kStale; }

// Every controller that the call could mean must have lacked the thing.
void CheckNotFound(Cluster& cluster, const Rpc& rpc, const Installation* only,
                   const std::string& dataset, const std::function<bool(const Tags&)>& lacks) {
  for (const Installation& amp : cluster.amps) {
    if (only != nullptr && only != &amp) continue;
    CheckCachedAnswer(cluster, rpc, amp, dataset, /*labelled_stale=*/false, lacks);
  }
}

void CheckLabels(Cluster& cluster, const Rpc& rpc, const Installation* only) {
  cluster.ExpectAnswer(rpc, only);
  for (const Installation& amp : cluster.amps) {
    if ((only != nullptr && only != &amp) || !amp.DownThroughout(rpc.began_at - kTtl)) continue;
    cluster.checker.Expect("not-found-is-certain", !absl::IsNotFound(rpc.call->status()), rpc.name,
                           " is NOT_FOUND while ", amp.name(), " is down");
  }
  if (!LabelledStale(rpc)) return;
  cluster.checker.Expect("stale-needs-a-fault", !cluster.Calm(rpc, only), rpc.name, " is stale");
}

void GetDataset(Cluster& cluster, Replica& replica, const Installation* named,
                const Installation* only, const std::string& dataset) {
  const std::string revision =
      AnyRevision(cluster, only ? *only : cluster.random.Pick(cluster.amps), dataset);
  v1::GetDatasetRequest request;
  request.set_dataset(dataset + "@" + revision);
  if (named != nullptr) request.set_controller(named->name());
  const auto check = [=, &cluster](const Rpc& rpc, const v1::GetDatasetResponse& response) {
    CheckLabels(cluster, rpc, only);
    const auto agrees = [&](const Tags& tags) {
      return tags.Resolve(revision) == response.dataset().manifest_hash();
    };
    if (absl::IsNotFound(rpc.call->status())) CheckNotFound(cluster, rpc, only, dataset, agrees);
    if (!rpc.call->status().ok()) return;
    CheckCachedAnswer(cluster, rpc, cluster.Named(response.dataset().controller()), dataset,
                      LabelledStale(rpc), agrees);
  };
  cluster.Unary<v1::GetDatasetResponse>(replica, request, cluster.random.Percent(10), check);
}

void ListVersions(Cluster& cluster, Replica& replica, const Installation* named,
                  const Installation* only, const std::string& dataset) {
  v1::ListDatasetVersionsRequest request;
  request.set_dataset(dataset);
  if (named != nullptr) request.set_controller(named->name());
  const auto check = [=, &cluster](const Rpc& rpc,
                                   const v1::ListDatasetVersionsResponse& response) {
    CheckLabels(cluster, rpc, only);
    std::map<std::string, std::string> versions;
    for (const auto& tag : response.versions()) versions[tag.version()] = tag.manifest_hash();
    const auto agrees = [&](const Tags& tags) {
      return tags.versions == versions && tags.dev == response.dev_hash();
    };
    if (absl::IsNotFound(rpc.call->status())) CheckNotFound(cluster, rpc, only, dataset, agrees);
    if (!rpc.call->status().ok()) return;
    CheckCachedAnswer(cluster, rpc, cluster.Named(response.controller()), dataset,
                      LabelledStale(rpc), agrees);
  };
  cluster.Unary<v1::ListDatasetVersionsResponse>(replica, request, cluster.random.Percent(10),
                                                 check);
}

}  // namespace

void CheckCachedAnswer(Cluster& cluster, const Rpc& rpc, const Installation& amp,
                       const std::string& dataset, bool labelled_stale,
                       const std::function<bool(const Tags&)>& agrees) {
  const auto expect_true_since = [&](Check check, absl::Time time) {
    cluster.checker.Expect(
        check, amp.history().datasets.at(dataset).Ever(amp.EarliestVisible(time), agrees), rpc.name,
        " gave an older state of ", dataset, " on ", amp.name());
  };
  const absl::Time fresh = rpc.began_at - kTtl;
  const absl::Time oldest = labelled_stale ? fresh - kMaxStale : fresh;
  if (const absl::Time write = LastKnown(rpc.replica->written, rpc, amp, dataset); write > oldest) {
    expect_true_since("read-your-writes", write);
  }
  if (const absl::Time change = LastKnown(rpc.replica->streamed, rpc, amp, dataset);
      change > oldest) {
    expect_true_since("reads-follow-stream", change);
  }
  if (amp.credentials().auth() == Auth::kForwarded) {
    cluster.checker.Expect("refused-token-gets-nothing",
                           !amp.credentials().InvalidThroughout(rpc.user, oldest), rpc.name,
                           " got an answer from ", amp.name(), " with an invalid token");
  }
  if (rpc.options.no_cache) expect_true_since("no-cache", rpc.began_at);
  if (amp.DownThroughout(fresh)) {
    cluster.checker.Expect("stale-is-labelled", labelled_stale, rpc.name, " looks fresh, though ",
                           amp.name(), " has long been down");
  }
  expect_true_since(labelled_stale ? Check("stale-is-bounded") : Check("bounded-staleness"),
                    oldest);
  const call::Report& report = rpc.call->report();
  if (labelled_stale) expect_true_since("age", std::min(fresh, rpc.began_at - report.age));
  if (report.cache == call::CacheResult::kHit) expect_true_since("age", rpc.began_at - report.age);
}

void CheckJobAnswer(Cluster& cluster, const Rpc& rpc, const Installation& amp, int64_t id,
                    const std::function<bool(const JobState&)>& agrees) {
  cluster.checker.Expect(
      "jobs-are-uncached",
      amp.history().states_by_id.at(id).Ever(amp.EarliestVisible(rpc.began_at), agrees), rpc.name,
      " is wrong about job ", id, " of ", amp.name());
}

void CheckDatasetOf(Cluster& cluster, const Rpc& rpc, const Installation& amp, const v1::Job& job) {
  const JobHistory* actual = amp.history().Find(job);
  if (actual == nullptr) return;
  const bool unnamed = job.dataset().empty() && job.manifest_hash().empty();
  if (!actual->composite || !unnamed) {
    cluster.checker.Expect("job-has-its-dataset",
                           job.dataset() == actual->dataset && job.manifest_hash() == actual->hash,
                           rpc.name, " got job ", job.id(), " as one of ", job.dataset());
  }
  // A stream may repeat a state that was read long ago.
  if (actual->composite && !actual->dataset_hidden.Ever(absl::InfinitePast()) &&
      amp.Calm(rpc.began_at) && actual->state.current().exists()) {
    cluster.checker.Expect("composite-is-named", !unnamed, rpc.name, " got job ", job.id(),
                           " without its dataset");
  }
}

void ReadDataset(Cluster& cluster, Replica& replica, Installation* amp,
                 const std::string& dataset) {
  const Installation* only = amp == nullptr && dataset.starts_with("own/") ? &cluster.amps[0] : amp;
  (cluster.random.Percent(65) ? GetDataset : ListVersions)(cluster, replica, amp, only, dataset);
}

void ReadJob(Cluster& cluster) {
  const Installation& amp = cluster.random.Pick(cluster.amps);
  const JobHistory* job = AnyJob(cluster, amp);
  if (job == nullptr) return;
  v1::GetJobRequest request;
  *request.mutable_job() = RefOf(amp, *job);
  const auto check = [&cluster, &amp, job](const Rpc& rpc, const v1::GetJobResponse& response) {
    cluster.ExpectAnswer(rpc, &amp);
    if (!rpc.call->status().ok() && !absl::IsNotFound(rpc.call->status())) return;
    CheckDatasetOf(cluster, rpc, amp, response.job());
    CheckJobAnswer(cluster, rpc, amp, job->id, [&response](const JobState& state) {
      return response.has_job() ? state.Is(response.job()) : !state.exists();
    });
  };
  cluster.Unary<v1::GetJobResponse>(cluster.AnyReplica(), request, /*no_cache=*/false, check);
}

const JobHistory* AnyJob(Cluster& cluster, const Installation& amp) {
  const JobHistory* job = nullptr;
  for (int tries = 0; tries < 4 && !amp.history().jobs.empty(); ++tries) {
    job = &cluster.random.Pick(amp.history().jobs);
    if (job->fills_tables && job->state.current().exists()) break;
  }
  return job;
}

v1::JobRef RefOf(const Installation& amp, const JobHistory& job) {
  v1::JobRef ref;
  ref.set_controller(amp.name());
  ref.set_id(job.id);
  return ref;
}

std::string AnyRevision(Cluster& cluster, const Installation& amp, const std::string& dataset) {
  static constexpr std::array kRevisions = {kVersions[0], kVersions[1], "latest", "dev"};
  const std::string revision = cluster.random.Pick(kRevisions);
  const bool resolves = !amp.history().datasets.at(dataset).current().Resolve(revision).empty();
  return resolves ? revision : cluster.random.Pick(kRevisions);
}

}  // namespace ampgw::simulation
