#include "absl/strings/str_cat.h"
#include "amp/gateway/errors.h"
#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/exit_code.h"
#include "client/cli/follow.h"

namespace ampgw::cli {
namespace {

absl::Status FollowDeployment(Invocation& run, const v1::DeployDatasetResponse& deployed) {
  for (const v1::Warning& warning : deployed.warnings()) {
    if (warning.reason() != "END_BLOCK_PASSED") continue;
    return amp::gateway::WithErrorInfo(
        absl::FailedPreconditionError("the job will never complete, so this does not wait for it"),
        {kJobNotCompleted, amp::gateway::kClientDomain, {}});
  }
  const auto& request = run.As<v1::DeployDatasetRequest>();
  if (request.end_case() == v1::DeployDatasetRequest::END_NOT_SET) {
    run.console.Note({"This job has no end block. Ctrl-C stops watching, and leaves it running."});
  }
  // Only a WatchSync notices an end that lies before block 0.
  if (deployed.has_sync_job() && request.behind_head() == 0) {
    v1::WatchJobRequest watch;
    *watch.mutable_job() = deployed.sync_job();
    watch.set_resume_token(deployed.resume_token());
    watch.set_skip_history(true);
    return FollowJob(run, watch, true);
  }
  v1::WatchSyncRequest watch;
  const std::string name = request.dataset().substr(0, request.dataset().find('@'));
  watch.set_dataset(absl::StrCat(name, "@", deployed.manifest_hash()));
  watch.set_controller(deployed.job().controller());
  watch.set_wait_for_job(true);
  if (request.end_case() != v1::DeployDatasetRequest::END_NOT_SET) watch.set_until_completed(true);
  return FollowSync(run, watch, true);
}

absl::Status Deploy(Invocation& run) {
  auto& request = run.As<v1::DeployDatasetRequest>();
  if (run.extras.contains("--max-attempts") && request.retry_strategy().max_attempts() == 0) {
    return absl::InvalidArgumentError("--max-attempts counts the first attempt: give at least 1");
  }
  if (request.has_retry_strategy()) {
    v1::RetryStrategy& retry = *request.mutable_retry_strategy();
    if (retry.strategy() == v1::RETRY_MODE_UNSPECIFIED) {
      retry.set_strategy(retry.max_attempts() > 0 ? v1::RETRY_MODE_BOUNDED
                                                  : v1::RETRY_MODE_UNLESS_STOPPED);
    }
  }
  const auto response = Fetch(run);
  if (!response.ok()) return response.status();
  const auto& deployed = dynamic_cast<const v1::DeployDatasetResponse&>(**response);
  const std::string sentence =
      absl::StrCat("Deployed ", request.dataset(), ": job ",
                   FieldText(deployed, deployed.has_sync_job() ? "sync_job" : "job"), " ",
                   EnumWords(*v1::DeployOutcome_descriptor(), deployed.outcome()), ".");
  run.console.Print({{run.json ? ToJson(deployed) : sentence}});
  return run.extras.contains("--wait") ? FollowDeployment(run, deployed) : absl::OkStatus();
}

}  // namespace

Command DeployCommand() {
  return {
      .names = {"deploy"},
      .summary = "Start the job that fills a revision's tables",
      .request = v1::DeployDatasetRequest::descriptor(),
      .arguments =
          {{"DATASET", "dataset", "namespace/name@revision"},
           Switch("--wait", "", "Follow the job until it ends"),
           {"--end-block", "end_block", "Stop after this block. With no end, follow the chain"},
           Switch("--latest", "latest", "Stop at the chain's present head"),
           {"--behind-head", "behind_head", "Stop this many blocks before the head"},
           {"--concurrency", "concurrency", "Extractions to run at once"},
           {"--worker-id", "worker_id", "A worker's id, or a prefix and *"},
           {"--provider", "provider",
            "The provider to read the chain from; by default Amp chooses"},
           {"--verify", "verify", "Check the data against the chain: ethereum or solana"},
           {"--retry", "retry_strategy.strategy", "How Amp retries a job that fails"},
           {"--max-attempts", "retry_strategy.max_attempts", "Implies --retry bounded"},
           {"--backoff", "retry_strategy.backoff.kind", "How the wait between attempts grows"},
           {"--base-delay-secs", "retry_strategy.backoff.base_delay_secs", "The first wait"},
           {"--multiplier", "retry_strategy.backoff.multiplier", "The factor of its growth"},
           {"--max-delay-secs", "retry_strategy.backoff.max_delay_secs", "The longest wait"},
           Switch("--force", "force", "Even if a dependency is not ready, or the job is stopping"),
           Switch("--take-over", "take_over", "Even if another name's job syncs this manifest")},
      .examples = {"acme/eth@1.0.0 --end-block 1000 --wait",
                   "acme/eth@latest --controller eu --max-attempts 5"},
      .action = Deploy};
}

}  // namespace ampgw::cli
