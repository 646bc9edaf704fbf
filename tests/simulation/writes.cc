#include "tests/simulation/writes.h"

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "server/call/error.h"
#include "tests/simulation/reads.h"
#include "tests/support/manifests.h"

namespace ampgw::simulation {
namespace {

// How many of a call's requests ended in each way.
struct WriteCounts {
  int sent = 0;
  int accepted = 0;
  int lost = 0;
  int failed = 0;
};

// Two in three have a further column in `logs`, of one type or another, so that schemas differ.
std::string RawManifest(uint64_t start_block) {
  std::string manifest = test::RawManifest(start_block);
  if (start_block % 3 == 0) return manifest;
  constexpr std::string_view kFields = R"("logs":{"schema":{"arrow":{"fields":[)";
  return manifest.insert(
      manifest.find(kFields) + kFields.size(),
      absl::StrCat(R"({"name":"topic","type":")", start_block % 3 == 1 ? "Utf8" : "Binary",
                   R"(","nullable":false},)"));
}

// Each table copies the source's table of the same name.
std::string DerivedManifest() {
  const auto define = [](std::string* out, const char* table) {
    absl::StrAppend(
        out, "\"", table, R"(":{"input":{"sql":"SELECT block_num FROM src.)", table,
        R"("},"schema":{"arrow":{"fields":[{"name":"_block_num","type":"UInt64","nullable":false},)"
        R"({"name":"block_num","type":"UInt64","nullable":false}]}}})");
  };
  return absl::StrCat(R"({"kind":"manifest","dependencies":{"src":")", kSource, R"("},"tables":{)",
                      absl::StrJoin(kTables, ",", define), R"(},"functions":{}})");
}

WriteCounts CountWrites(Cluster& cluster, const Rpc& rpc, const Installation& amp) {
  WriteCounts counts;
  std::set<std::string> lines;
  for (const SentWrite& write : cluster.network.WritesOf(rpc.name)) {
    cluster.checker.Expect("sent-at-most-once", lines.insert(write.line).second, rpc.name,
                           " repeated ", write.line);
    cluster.checker.Expect("token-is-the-callers",
                           write.token == amp.credentials().SentFor(rpc.user), rpc.name,
                           " wrote with the token ", write.token);
    counts.lost += write.answered ? 0 : 1;
    counts.failed += write.amp_status >= 500 ? 1 : 0;
    // Storing a manifest only prepares a registration: no dataset changes.
    if (write.line == "POST /manifests") continue;
    ++counts.sent;
    counts.accepted += write.accepted() ? 1 : 0;
  }
  return counts;
}

// `bulk` is for a call that may need any number of requests, and so stop halfway.
WriteCounts CheckOutcome(Cluster& cluster, const Rpc& rpc, const Installation& amp, bool bulk) {
  const WriteCounts counts = CountWrites(cluster, rpc, amp);
  const absl::Status& status = rpc.call->status();
  const bool unknown = absl::IsUnknown(status) && call::HasReason(status, "OUTCOME_UNKNOWN");
  const auto expect = [&](Check check, bool holds) {
    cluster.checker.Expect(check, holds, rpc.name, " ended with code ", status.raw_code(),
                           " after ", counts.sent, " writes, ", counts.accepted, " accepted, ",
                           counts.lost, " lost");
  };
  cluster.ExpectAnswer(rpc, &amp);
  if (absl::IsUnavailable(status))
    expect("unavailable-is-unsent", counts.accepted + counts.lost == 0);
  if (counts.lost > 0) expect("lost-is-unknown", unknown);
  if (unknown)
    expect("unknown-is-lost", counts.lost + counts.failed > 0 || (bulk && counts.accepted > 0));
  return counts;
}

// Whether the call is VERSION_EXISTS for a version that did go from one manifest to another.
bool LostRaceForVersion(const Rpc& rpc, const Installation& amp) {
  const absl::Status& status = rpc.call->status();
  if (!call::HasReason(status, "VERSION_EXISTS")) return false;
  for (const auto& [dataset, tags] : amp.history().datasets) {
    for (const char* version : kVersions) {
      if (!absl::StrContains(status.message(), dataset + "@" + version)) continue;
      std::set<std::string> hashes;
      for (size_t index = tags.IndexAt(amp.EarliestVisible(rpc.began_at));
           index < tags.entries().size(); ++index) {
        hashes.insert(tags.entries()[index].value.Resolve(version));
      }
      hashes.erase("");
      return hashes.size() > 1;
    }
  }
  return false;
}

// The counts are of the one request that does the call's work.
void CheckAcceptance(Cluster& cluster, const Rpc& rpc, const Installation& amp, int accepted,
                     int lost, bool needless) {
  const absl::Status& status = rpc.call->status();
  if (status.ok() && !needless) {
    cluster.checker.Expect("ok-is-accepted", accepted == 1, rpc.name, " is OK for nothing");
  }
  if (accepted > 0 && lost == 0) {
    // Amp accepts, and ignores, a stop of a failed job and a deploy that lost a race.
    const bool ignored =
        call::HasReason(status, "JOB_WILL_RETRY") || call::HasReason(status, "ACTIVE_JOB_CONFLICT");
    cluster.checker.Expect("accepted-is-ok", status.ok() || ignored || LostRaceForVersion(rpc, amp),
                           rpc.name, " failed, though Amp accepted it: ", status.message());
  }
}

// Of a call that is one request.
void CheckSingleWrite(Cluster& cluster, const Rpc& rpc, const Installation& amp,
                      bool needless = false) {
  const WriteCounts counts = CheckOutcome(cluster, rpc, amp, /*bulk=*/false);
  CheckAcceptance(cluster, rpc, amp, counts.accepted, counts.lost, needless);
}

// Amp ignores a deploy while a composite runs on after its sync job, so the gateway may stop that
// first. The deploy is then the second of two steps.
void CheckDeployWrites(Cluster& cluster, const Rpc& rpc, const Installation& amp, bool needless) {
  const std::deque<SentWrite>& writes = cluster.network.WritesOf(rpc.name);
  const auto stopped = [](const SentWrite& write) { return write.accepted() && !write.deploys(); };
  if (std::ranges::none_of(writes, stopped)) return CheckSingleWrite(cluster, rpc, amp, needless);
  const WriteCounts counts = CheckOutcome(cluster, rpc, amp, /*bulk=*/true);
  CheckAcceptance(cluster, rpc, amp, counts.accepted - 1, counts.lost, needless);
}

// Amp answers 202 to a deploy that it ignores, so its answer does not show that a job runs.
void CheckDeployedJob(Cluster& cluster, const Rpc& rpc, const Installation& amp,
                      const std::string& dataset, const v1::DeployDatasetResponse& response) {
  const absl::Time from = amp.EarliestVisible(rpc.began_at);
  const auto any_job = [&](const auto& holds) {
    return std::ranges::any_of(amp.history().jobs, [&](const JobHistory& job) {
      return job.dataset == dataset && job.hash == response.manifest_hash() && holds(job);
    });
  };
  const auto ran = [from](const JobHistory& job) {
    return job.fills_tables && job.state.Ever(from, std::mem_fn(&JobState::active));
  };
  const auto has_id = [&any_job](int64_t id) {
    return any_job([id](const JobHistory& job) { return job.id == id; });
  };
  cluster.checker.Expect("deploy-ok-has-job", any_job(ran), rpc.name, " is OK, and no job has run");
  cluster.checker.Expect(
      "deploy-ok-has-job",
      has_id(response.job().id()) && (!response.has_sync_job() || has_id(response.sync_job().id())),
      rpc.name, " names another dataset's job");
}

template <typename Response, typename Request>
void WriteAmidReads(Cluster& cluster, Installation& amp, const std::string& dataset,
                    Request request) {
  request.set_controller(amp.name());
  Replica& replica = cluster.AnyReplica();
  const auto read_within = [&cluster, &replica, &amp, dataset](uint64_t millis) {
    cluster.Later(cluster.random.Millis(0, millis), [&cluster, &replica, &amp, dataset] {
      if (cluster.Serves(replica)) ReadDataset(cluster, replica, &amp, dataset);
    });
  };
  if (cluster.random.Percent(60)) read_within(15);
  const auto check = [=, &cluster, &amp](const Rpc& rpc, const Response&) {
    CheckSingleWrite(cluster, rpc, amp);
    for (const SentWrite& write : cluster.network.WritesOf(rpc.name)) {
      if (!write.accepted() || write.line == "POST /manifests") continue;
      rpc.replica->written.push_back({&amp, dataset, write.arrived_at, cluster.rpcs.size()});
    }
    read_within(cluster.random.Percent(50) ? 2 : 1000);
  };
  cluster.Unary<Response>(replica, request, /*no_cache=*/false, check);
}

// A token that shows this run only: nothing from before the call, and all from the deploy on.
void WatchRun(Cluster& cluster, ReaderSet& readers, const Rpc& rpc, const Installation& amp,
              const v1::DeployDatasetResponse& response) {
  const std::deque<SentWrite>& writes = cluster.network.WritesOf(rpc.name);
  // Which job has the id is not clear.
  if (amp.history().rebuilt_at >= rpc.began_at) return;
  const JobHistory& job = *amp.history().Find(response.sync_job().id(), absl::InfiniteFuture());
  const size_t with_deploy = job.EventsAt(writes.back().arrived_at);
  // The deploy's job was deleted at once, and this is another's.
  if (with_deploy == 0) return;
  // On the newest release a rival's deploy can come first, and make this one do nothing.
  size_t latest = with_deploy - 1;
  while (latest > 0 && job.log[latest].status != "SCHEDULED") --latest;
  const size_t earliest = std::min(latest, job.EventsAt(amp.EarliestVisible(rpc.began_at)));
  readers.Add(
      NewRunReader(cluster, rpc.user, amp, job, response.resume_token(), {earliest, latest}));
}

}  // namespace

std::string AnyManifest(Random& random, const std::string& dataset) {
  const bool derived = dataset != kDatasets[0] && random.Percent(35);
  return derived ? DerivedManifest() : RawManifest(random.Below(6));
}

void CheckDeploysOnce(Cluster& cluster, const Rpc& rpc, const std::string& dataset) {
  const auto deploys =
      std::ranges::count_if(cluster.network.WritesOf(rpc.name), [&](const SentWrite& write) {
        return write.deploys() && !write.unrouted &&
               absl::StrContains(write.line, "/" + dataset + "/");
      });
  if (deploys == 0) return;
  cluster.checker.Expect("deploys-once", deploys == 1, rpc.name, " deployed ", dataset, " ",
                         deploys, " times");
}

void WriteDataset(Cluster& cluster) {
  Installation& amp = cluster.random.Pick(cluster.amps);
  const std::string dataset = cluster.random.Pick(kDatasets);
  const std::string version = dataset + "@" + cluster.random.Pick(kVersions);
  if (cluster.random.Percent(75)) {
    v1::RegisterDatasetRequest request;
    request.set_dataset(cluster.random.Percent(85) ? version : dataset);
    request.set_manifest_json(AnyManifest(cluster.random, dataset));
    request.set_replace(cluster.random.Percent(80));
    WriteAmidReads<v1::RegisterDatasetResponse>(cluster, amp, dataset, request);
  } else if (cluster.random.Percent(50)) {
    v1::DeleteDatasetVersionRequest request;
    request.set_dataset(version);
    WriteAmidReads<v1::DeleteDatasetVersionResponse>(cluster, amp, dataset, request);
  } else {
    v1::DeleteDatasetRequest request;
    request.set_dataset(dataset);
    WriteAmidReads<v1::DeleteDatasetResponse>(cluster, amp, dataset, request);
  }
}

void Deploy(Cluster& cluster, ReaderSet& readers) {
  const Installation& amp = cluster.random.Pick(cluster.amps);
  const std::string dataset = cluster.random.Pick(kDatasets);
  Deploy(cluster, readers, amp, dataset, AnyRevision(cluster, amp, dataset));
}

void Deploy(Cluster& cluster, ReaderSet& readers, const Installation& amp,
            const std::string& dataset, const std::string& revision) {
  v1::DeployDatasetRequest request;
  request.set_controller(amp.name());
  request.set_dataset(dataset + "@" + revision);
  if (cluster.random.Percent(75)) request.set_end_block(cluster.random.Between(1, 4) * 30);
  if (cluster.random.Percent(15))
    request.mutable_retry_strategy()->set_strategy(v1::RETRY_MODE_NONE);
  request.set_take_over(cluster.random.Percent(50));
  const auto check = [=, &cluster, &readers, &amp](const Rpc& rpc,
                                                   const v1::DeployDatasetResponse& response) {
    const bool needless = response.outcome() == v1::DEPLOY_OUTCOME_ALREADY_RUNNING;
    CheckDeploysOnce(cluster, rpc, dataset);
    CheckDeployWrites(cluster, rpc, amp, needless);
    if (!rpc.call->status().ok()) return;
    CheckDeployedJob(cluster, rpc, amp, dataset, response);
    const auto resolves = [&](const Tags& tags) {
      return tags.Resolve(revision) == response.manifest_hash();
    };
    cluster.checker.Expect(
        "deploy-is-uncached",
        amp.history().datasets.at(dataset).Ever(amp.EarliestVisible(rpc.began_at), resolves),
        rpc.name, " deployed an older hash");
    if (!needless && !response.resume_token().empty() && cluster.random.Percent(50)) {
      WatchRun(cluster, readers, rpc, amp, response);
    }
  };
  cluster.Unary<v1::DeployDatasetResponse>(cluster.AnyReplica(), request, /*no_cache=*/false,
                                           check);
}

void WriteJob(Cluster& cluster) {
  const Installation& amp = cluster.random.Pick(cluster.amps);
  const JobHistory* job = AnyJob(cluster, amp);
  if (job == nullptr) return;
  const auto check = [&cluster, &amp](const Rpc& rpc, const auto&) {
    CheckSingleWrite(cluster, rpc, amp);
  };
  if (cluster.random.Percent(55)) {
    v1::StopJobRequest request;
    *request.mutable_job() = RefOf(amp, *job);
    const auto check_stop = [&cluster, &amp, id = job->id](const Rpc& rpc, const auto&) {
      // With no route that stops one job, the gateway sends nothing for a job that has ended or is
      // stopping.
      const bool needless =
          !amp.features().job_stop &&
          amp.history().states_by_id.at(id).Ever(
              amp.EarliestVisible(rpc.began_at), [](const JobState& state) {
                return state.exists() && !state.active() && state.status != "ERROR";
              });
      CheckSingleWrite(cluster, rpc, amp, needless);
    };
    cluster.Unary<v1::StopJobResponse>(cluster.AnyReplica(), request, /*no_cache=*/false,
                                       check_stop);
  } else if (cluster.random.Percent(70)) {
    v1::DeleteJobRequest request;
    *request.mutable_job() = RefOf(amp, *job);
    cluster.Unary<v1::DeleteJobResponse>(cluster.AnyReplica(), request, /*no_cache=*/false, check);
  } else {
    v1::DeleteJobsRequest request;
    request.set_controller(amp.name());
    request.add_statuses(cluster.random.Percent(50) ? v1::JOB_STATUS_COMPLETED
                                                    : v1::JOB_STATUS_FATAL);
    if (cluster.random.Percent(50)) request.add_statuses(v1::JOB_STATUS_STOPPED);
    cluster.Unary<v1::DeleteJobsResponse>(cluster.AnyReplica(), request, /*no_cache=*/false,
                                          [&cluster, &amp](const Rpc& rpc, const auto&) {
                                            CheckOutcome(cluster, rpc, amp, /*bulk=*/true);
                                          });
  }
}

}  // namespace ampgw::simulation
