#include "tests/simulation/writes.h"

#include <set>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "server/call/error.h"
#include "tests/simulation/reads.h"
#include "tests/support/manifests.h"

namespace ampgw::simulation {
namespace {

// How many of a call's requests met each fate.
struct Fates {
  int sent = 0;
  int accepted = 0;
  int lost = 0;
  int failed = 0;
};

Fates FatesOf(Stage& stage, const Rpc& rpc) {
  Fates fates;
  std::set<std::string> lines;
  for (const SentWrite& write : stage.network.WritesOf(rpc.name)) {
    stage.checker.Expect("sent-at-most-once", lines.insert(write.line).second, rpc.name,
                         " repeated ", write.line);
    fates.lost += write.answered ? 0 : 1;
    fates.failed += write.amp_status >= 500 ? 1 : 0;
    // Storing a manifest only prepares a registration: no dataset changes.
    if (write.line == "POST /manifests") continue;
    ++fates.sent;
    fates.accepted += write.accepted() ? 1 : 0;
  }
  return fates;
}

// `bulk` is for a call that may need any number of requests, and so stop halfway.
Fates JudgeOutcome(Stage& stage, const Rpc& rpc, const Installation& amp, bool bulk) {
  const Fates fates = FatesOf(stage, rpc);
  const absl::Status& status = rpc.call->status();
  const bool unknown = absl::IsUnknown(status) && call::HasReason(status, "OUTCOME_UNKNOWN");
  const auto expect = [&](Check check, bool holds) {
    stage.checker.Expect(check, holds, rpc.name, " ended with code ", status.raw_code(), " after ",
                         fates.sent, " writes, ", fates.accepted, " accepted, ", fates.lost,
                         " lost");
  };
  stage.ExpectAnswer(rpc, &amp);
  if (absl::IsUnavailable(status))
    expect("unavailable-is-unsent", fates.accepted + fates.lost == 0);
  if (fates.lost > 0) expect("lost-is-unknown", unknown);
  if (unknown)
    expect("unknown-is-lost", fates.lost + fates.failed > 0 || (bulk && fates.accepted > 0));
  return fates;
}

// Of a call that is one request.
void JudgeSingleWrite(Stage& stage, const Rpc& rpc, const Installation& amp,
                      bool needless = false) {
  const Fates fates = JudgeOutcome(stage, rpc, amp, /*bulk=*/false);
  const absl::Status& status = rpc.call->status();
  if (status.ok() && !needless) {
    stage.checker.Expect("ok-is-accepted", fates.accepted == 1, rpc.name, " is OK for nothing");
  }
  if (fates.accepted > 0 && fates.lost == 0) {
    // Amp accepts, and ignores, a stop of a failed job and a deploy that lost a race.
    const bool ignored =
        call::HasReason(status, "JOB_WILL_RETRY") || call::HasReason(status, "ACTIVE_JOB_CONFLICT");
    stage.checker.Expect("accepted-is-ok", status.ok() || ignored, rpc.name,
                         " failed, though Amp accepted it: ", status.message());
  }
}

template <typename Response, typename Request>
void WriteAmidReads(Stage& stage, Installation& amp, const std::string& dataset, Request request) {
  request.set_controller(amp.name());
  Replica& replica = stage.AnyReplica();
  const auto read_within = [&stage, &replica, &amp, dataset](uint64_t millis) {
    stage.Later(stage.dice.Millis(0, millis), [&stage, &replica, &amp, dataset] {
      if (stage.Serves(replica)) ReadDataset(stage, replica, &amp, dataset);
    });
  };
  if (stage.dice.Percent(60)) read_within(15);
  const auto judge = [=, &stage, &amp](const Rpc& rpc, const Response&) {
    JudgeSingleWrite(stage, rpc, amp);
    for (const SentWrite& write : stage.network.WritesOf(rpc.name)) {
      if (!write.accepted() || write.line == "POST /manifests") continue;
      rpc.replica->written.push_back({&amp, dataset, write.arrived_at, stage.rpcs.size()});
    }
    read_within(stage.dice.Percent(50) ? 2 : 1000);
  };
  stage.Unary<Response>(replica, request, /*no_cache=*/false, judge);
}

// A token that shows this run only: nothing from before the call, and all from the deploy on.
void WatchRun(Stage& stage, Audience& audience, const Rpc& rpc, const Installation& amp,
              const v1::DeployDatasetResponse& response) {
  const TrueJob& job = amp.truth().jobs.at(response.sync_job().id());
  const std::deque<SentWrite>& writes = stage.network.WritesOf(rpc.name);
  const size_t with_deploy = job.EventsAt(writes.back().arrived_at);
  // The deploy's job was deleted at once, and this is another's.
  if (with_deploy == 0) return;
  // On the newest release a rival's deploy can come first, and make this one do nothing.
  size_t latest = with_deploy - 1;
  while (latest > 0 && job.log[latest].status != "SCHEDULED") --latest;
  const size_t earliest = std::min(latest, job.EventsAt(amp.Horizon(rpc.began_at)));
  audience.Add(NewRunReader(stage, amp, job, response.resume_token(), {earliest, latest}));
}

}  // namespace

std::string AnyManifest(Dice& dice) { return test::RawManifest(dice.Below(6)); }

void WriteDataset(Stage& stage) {
  Installation& amp = stage.dice.Pick(stage.amps);
  const std::string dataset = stage.dice.Pick(kDatasets);
  const std::string version = dataset + "@" + stage.dice.Pick(kVersions);
  if (stage.dice.Percent(75)) {
    v1::RegisterDatasetRequest request;
    request.set_dataset(stage.dice.Percent(85) ? version : dataset);
    request.set_manifest_json(AnyManifest(stage.dice));
    request.set_replace(stage.dice.Percent(80));
    WriteAmidReads<v1::RegisterDatasetResponse>(stage, amp, dataset, request);
  } else if (stage.dice.Percent(50)) {
    v1::DeleteDatasetVersionRequest request;
    request.set_dataset(version);
    WriteAmidReads<v1::DeleteDatasetVersionResponse>(stage, amp, dataset, request);
  } else {
    v1::DeleteDatasetRequest request;
    request.set_dataset(dataset);
    WriteAmidReads<v1::DeleteDatasetResponse>(stage, amp, dataset, request);
  }
}

void Deploy(Stage& stage, Audience& audience) {
  const Installation& amp = stage.dice.Pick(stage.amps);
  const std::string dataset = stage.dice.Pick(kDatasets);
  const std::string revision = AnyRevision(stage, amp, dataset);
  v1::DeployDatasetRequest request;
  request.set_controller(amp.name());
  request.set_dataset(dataset + "@" + revision);
  if (stage.dice.Percent(75)) request.set_end_block(stage.dice.Between(1, 4) * 30);
  if (stage.dice.Percent(15)) request.mutable_retry_strategy()->set_strategy(v1::RETRY_MODE_NONE);
  request.set_take_over(stage.dice.Percent(50));
  const auto judge = [=, &stage, &audience, &amp](const Rpc& rpc,
                                                  const v1::DeployDatasetResponse& response) {
    const bool needless = response.outcome() == v1::DEPLOY_OUTCOME_ALREADY_RUNNING;
    JudgeSingleWrite(stage, rpc, amp, needless);
    if (!rpc.call->status().ok()) return;
    const auto resolves = [&](const Tags& tags) {
      return tags.Resolve(revision) == response.manifest_hash();
    };
    stage.checker.Expect("deploy-is-uncached",
                         amp.truth().datasets.at(dataset).Ever(amp.Horizon(rpc.began_at), resolves),
                         rpc.name, " deployed an older hash");
    if (!needless && !response.resume_token().empty() && stage.dice.Percent(50)) {
      WatchRun(stage, audience, rpc, amp, response);
    }
  };
  stage.Unary<v1::DeployDatasetResponse>(stage.AnyReplica(), request, /*no_cache=*/false, judge);
}

void WriteJob(Stage& stage) {
  const Installation& amp = stage.dice.Pick(stage.amps);
  const TrueJob* job = AnyJob(stage, amp);
  if (job == nullptr) return;
  const auto judge = [&stage, &amp](const Rpc& rpc, const auto&) {
    JudgeSingleWrite(stage, rpc, amp);
  };
  if (stage.dice.Percent(55)) {
    v1::StopJobRequest request;
    *request.mutable_job() = RefOf(amp, *job);
    stage.Unary<v1::StopJobResponse>(stage.AnyReplica(), request, /*no_cache=*/false, judge);
  } else if (stage.dice.Percent(70)) {
    v1::DeleteJobRequest request;
    *request.mutable_job() = RefOf(amp, *job);
    stage.Unary<v1::DeleteJobResponse>(stage.AnyReplica(), request, /*no_cache=*/false, judge);
  } else {
    v1::DeleteJobsRequest request;
    request.set_controller(amp.name());
    request.add_statuses(stage.dice.Percent(50) ? v1::JOB_STATUS_COMPLETED : v1::JOB_STATUS_FATAL);
    if (stage.dice.Percent(50)) request.add_statuses(v1::JOB_STATUS_STOPPED);
    stage.Unary<v1::DeleteJobsResponse>(stage.AnyReplica(), request, /*no_cache=*/false,
                                        [&stage, &amp](const Rpc& rpc, const auto&) {
                                          JudgeOutcome(stage, rpc, amp, /*bulk=*/true);
                                        });
  }
}

}  // namespace ampgw::simulation
