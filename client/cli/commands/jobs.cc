#include <algorithm>
#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/follow.h"
#include "google/protobuf/reflection.h"

namespace ampgw::cli {
namespace {

Lines JobRows(const Message& response) {
  Lines rows;
  const auto* field = response.GetDescriptor()->FindFieldByName("jobs");
  for (const auto& job : response.GetReflection()->GetRepeatedFieldRef<v1::Job>(response, field)) {
    rows.push_back({FormatJob(job), StatusSpan(job.status_text()), job.dataset(),
                    FormatVersions(job, job.manifest_hash()), job.kind(), job.node_id(),
                    FieldText(job, "updated_at"), job.error().error_code()});
  }
  return TitledTable({"JOB", "STATUS", "DATASET", "VERSIONS", "KIND", "WORKER", "UPDATED", "ERROR"},
                     rows);
}

absl::Status ListOrWatchJobs(Invocation& run) {
  if (!run.extras.contains("--watch")) return Present(run, JobRows);
  const auto& list = run.As<v1::ListJobsRequest>();
  if (!list.statuses().empty() || list.page_size() != 0 || !list.page_token().empty() ||
      list.has_last_job_id()) {
    return absl::InvalidArgumentError(
        "--watch takes no --status, --last-job-id, --limit or --page-token");
  }
  v1::WatchJobsRequest watch;
  if (!list.controller().empty()) watch.add_controllers(list.controller());
  watch.set_include_settled(list.include_settled());
  return FollowJobs(run, watch);
}

Lines RestartView(const v1::RestartJobResponse& restart) {
  const char* sentence = restart.completed()
                             ? "Job {job} has reached its end block, and was left as it is."
                         : restart.node_id().empty() ? "Restarted job {job}."
                                                     : "Restarted job {job} on {node_id}.";
  return {{FillIn(sentence, {&restart})}};
}

Lines JobProgressView(const v1::GetJobProgressResponse& response) {
  const v1::JobProgress& progress = response.progress();
  Lines lines = {{FillIn("Job {job} is ", {&progress}), StatusSpan(progress.job_status_text())}};
  if (response.has_error()) lines.push_back({FormatError(response.error())});
  const bool by_time = std::any_of(
      progress.tables().begin(), progress.tables().end(),
      [](const auto& table) { return table.synced_ranges().empty() && table.has_watermark(); });
  Append(lines,
         TableView(progress, "tables",
                   {{"TABLE", "name"},
                    by_time ? Column{"UP TO", "watermark"} : Column{"BLOCKS", "synced_ranges"},
                    {"DONE", "fraction"},
                    {"LAG", "lag"},
                    {"FILES", "files_count"},
                    {"SIZE", "total_size_bytes"}}));
  return lines;
}

// One option replaces them all, so `--concurrency` alone would drop the job's end in silence.
absl::Status Restart(Invocation& run) {
  auto& request = run.As<v1::RestartJobRequest>();
  if (run.extras.contains("--new-options")) {
    request.mutable_options();
  } else if (request.has_options()) {
    return absl::InvalidArgumentError(
        "this replaces all of the job's options: give each one that it needs, and --new-options");
  }
  return Show(RestartView)(run);
}

// Amp accepts the stop of a FATAL job, and records nothing.
absl::Status Stop(Invocation& run) {
  if (absl::Status asked = Say("Asked job {job} to stop.")(run); !asked.ok()) return asked;
  v1::GetJobRequest request;
  *request.mutable_job() = run.As<v1::StopJobRequest>().job();
  const auto after = run.client.Call(request, run.options);
  if (after.ok() && after->job().status() == v1::JOB_STATUS_FATAL) {
    run.console.Warn(
        "the job stays FATAL, so `ampgw repair` may restart it. To prevent that, delete the job, "
        "which keeps its data");
  }
  return absl::OkStatus();
}

}  // namespace

Action ShowJobTable() {
  return [](Invocation& run) { return Present(run, JobRows); };
}

CommandGroup JobCommands() {
  const Argument job = {"JOB", "job", "CONTROLLER/ID, or the id alone if there is one controller"};
  const Argument all = Switch("--all", "include_settled", "Settled jobs too");
  std::vector<Command> commands = {
      {.names = {"list", "ls"},
       .summary = "List jobs; by default, the unsettled ones",
       .request = v1::ListJobsRequest::descriptor(),
       .arguments = {all,
                     {"--status", "statuses", "Only these; repeatable"},
                     {"--last-job-id", "last_job_id", "Only jobs with a lower id"},
                     Switch("--watch", "", "Then print each change, as watch-all does")},
       .examples = {"--all", "--status error,fatal"},
       .action = ListOrWatchJobs},
      {.names = {"get", "inspect", "describe"},
       .summary = "Show a job, with its error if it failed",
       .request = v1::GetJobRequest::descriptor(),
       .arguments = {job},
       .examples = {"eu/42"},
       .action = ShowDetails()},
      {.names = {"progress"},
       .summary = "Show how far a job's tables have synced",
       .request = v1::GetJobProgressRequest::descriptor(),
       .arguments = {job},
       .examples = {"eu/42"},
       .action = Show(JobProgressView)},
      {.names = {"events"},
       .summary = "List a job's events",
       .request = v1::ListJobEventsRequest::descriptor(),
       .arguments = {job, {"--after", "after_event_id", "Only events with a greater id"}},
       .examples = {"eu/42"},
       .action = ShowTable("events", {{"EVENT", "id"},
                                      {"TIME", "created_at"},
                                      {"STATUS", "status_text"},
                                      {"WORKER", "node_id"},
                                      {"ERROR", "error.summary"}})},
      {.names = {"event"},
       .summary = "Show one event with its detail",
       .request = v1::GetJobEventRequest::descriptor(),
       .arguments = {job, {"EVENT", "event_id", "The event's id"}},
       .examples = {"eu/42 7"},
       .action = ShowDetails()},
      {.names = {"watch"},
       .summary = "Follow a job's events and progress until it settles",
       .request = v1::WatchJobRequest::descriptor(),
       .arguments = {job,
                     Switch("--follow", "follow", "Go on after it settles, for redeploys"),
                     Switch("--skip-history", "skip_history", "Start with the job as it is now"),
                     Switch("--no-progress", "omit_progress", "Events only"),
                     {"--resume-token", "resume_token", "Go on after a line of --json output"}},
       .examples = {"eu/42", "eu/42 --follow --json"},
       .action = [](Invocation& run) { return FollowJob(run, run.As<v1::WatchJobRequest>()); }},
      {.names = {"watch-all"},
       .summary = "Print the fleet's unsettled jobs, then each change",
       .request = v1::WatchJobsRequest::descriptor(),
       .arguments = {all,
                     {"--namespace", "namespace", "Only this namespace"},
                     {"--dataset", "dataset", "Only this namespace/name"},
                     {"--kind", "kind", "Only this kind, such as materialize-raw"},
                     Switch("--progress", "include_progress", "Table progress too"),
                     {"--since", "since", "First, what happened since this time or this long ago"},
                     {"--resume-token", "resume_token", "Go on after a line of --json output"}},
       .examples = {"--namespace acme --progress", "--since 12h"},
       .action = [](Invocation& run) { return FollowJobs(run, run.As<v1::WatchJobsRequest>()); }},
      {.names = {"wait"},
       .summary = "Wait quietly until a job settles",
       .request = v1::WaitJobRequest::descriptor(),
       .arguments = {job, Switch("--unary", "", "Make one WaitJob call, and do not reconnect")},
       .examples = {"eu/42 --timeout 30m", "eu/42 --unary"},
       .action = WaitForJob},
      {.names = {"create"},
       .summary = "Schedule a job from a raw descriptor, without most of deploy's checks",
       .request = v1::CreateJobRequest::descriptor(),
       .arguments = {{"DESCRIPTOR", "descriptor_json", "A JSON file, or - for standard input"},
                     {"--worker-id", "worker_id", "A worker's id, or a prefix and *"}},
       .examples = {"gc.json --controller eu"},
       .action = Say("Created job {job}.")},
      {.names = {"stop"},
       .summary = "Ask a job to stop; a deploy starts it again",
       .request = v1::StopJobRequest::descriptor(),
       .arguments = {job},
       .examples = {"eu/42"},
       .action = Stop},
      {.names = {"restart"},
       .summary = "Stop a job, wait, and deploy it again, by default with the same options",
       .request = v1::RestartJobRequest::descriptor(),
       .arguments =
           {job,
            {"--worker", "worker_id", "An id, or a prefix and *; by default its own, if live"},
            Switch("--no-end", "clear_end", "Follow the chain from now on"),
            Switch("--force", "force", "Even if a dependency is not ready, or it does not stop"),
            {"--if-updated-at", "if_updated_at",
             "Only if the job last changed at exactly this time"},
            Switch("--unattended", "unattended",
                   "Refuse if Amp's backoff for the job is close to overflowing"),
            Switch("--new-options", "", "Drop all its options, and use only those that follow"),
            {"--end-block", "options.end_block",
             "Stop after this block. With no end, follow the chain"},
            Switch("--latest", "options.latest", "Stop at the chain's present head"),
            {"--behind-head", "options.behind_head", "Stop this many blocks before the head"},
            {"--concurrency", "options.concurrency", "Extractions to run at once"},
            {"--provider", "options.provider", "The provider to read the chain from"},
            {"--verify", "options.verify", "Check the data against the chain: ethereum or solana"},
            {"--retry-strategy", "options.retry_strategy_json",
             "As JSON, in the form of a job's descriptor"}},
       .examples = {"eu/42", "eu/42 --worker worker-2", "eu/42 --new-options --concurrency 4"},
       .action = Restart},
      {.names = {"delete", "rm"},
       .summary = "Delete a job and its events; table data stays",
       .request = v1::DeleteJobRequest::descriptor(),
       .arguments = {job},
       .examples = {"eu/42"},
       .question = "Delete job {job} and its events",
       .action = Say("Job {job} is gone, if it ever existed.")},
      {.names = {"prune"},
       .summary = "Delete one controller's jobs that have the given statuses",
       .request = v1::DeleteJobsRequest::descriptor(),
       .arguments = {Required("--status", "statuses", "Settled statuses or error; repeatable")},
       .examples = {"--controller eu --status completed,stopped"},
       .question = "Delete every {statuses} job",
       .action = Say("The {statuses} jobs are gone, except any that Amp runs on a schedule.")},
  };
  return {{"jobs", "job"}, "Inspect, follow and control jobs", commands};
}

}  // namespace ampgw::cli
