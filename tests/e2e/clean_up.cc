#include "tests/e2e/clean_up.h"

#include "absl/strings/match.h"
#include "tests/e2e/process.h"

namespace e2e {
namespace {

std::vector<v1::Job> OwnJobs(const Caller& caller, const std::string& filter) {
  std::vector<v1::Job> jobs;
  const v1::ListJobsResponse list = caller.All<v1::ListJobsRequest>("page_size: 1000 " + filter);
  for (const v1::Job& job : list.jobs()) {
    if (absl::StartsWith(job.dataset(), caller.ns() + "/")) jobs.push_back(job);
  }
  return jobs;
}

// A real worker can exit when a job's status changes just as it starts or finishes the job. So only
// RUNNING jobs without an end are stopped: the others get there, or end by themselves.
bool SettleJobs(const Caller& caller) {
  const std::vector<v1::Job> jobs = OwnJobs(caller, "");
  for (const v1::Job& job : jobs) {
    if (job.status() == v1::JOB_STATUS_ERROR) {
      // This fails if Amp has just begun a retry, which will end in ERROR again.
      caller.Try<v1::DeleteJobRequest>("job { id: $0 }", job.id()).IgnoreError();
    } else if (job.status() == v1::JOB_STATUS_RUNNING && job.end_case() == v1::Job::END_NOT_SET) {
      caller.Ok<v1::StopJobRequest>("job { id: $0 }", job.id());
    }
  }
  return jobs.empty();
}

void RemoveTables(const Caller& caller) {
  const auto list = caller.All<v1::ListRevisionsRequest>("page_size: 1000");
  for (const v1::Revision& revision : list.revisions()) {
    const v1::RevisionMetadata& table = revision.metadata();
    if (table.dataset_namespace() != caller.ns()) continue;
    if (revision.active()) {
      caller.Ok<v1::DeactivateRevisionRequest>("dataset: '$ns/$0@$1' table_name: '$2' force: true",
                                               table.dataset_name(), table.manifest_hash(),
                                               table.table_name());
    }
    caller.Ok<v1::TruncateRevisionRequest>("id: $0 force: true", revision.id());
  }
}

}  // namespace

void CleanUp(const Caller& caller, std::set<std::string> datasets) {
  Await("the test's jobs to settle", [&caller] { return SettleJobs(caller); });
  RemoveTables(caller);
  for (const v1::Job& job : OwnJobs(caller, "include_settled: true")) {
    caller.Ok<v1::DeleteJobRequest>("job { id: $0 }", job.id());
  }
  const auto list = caller.All<v1::ListDatasetsRequest>("namespace: '$ns'");
  for (const v1::DatasetSummary& dataset : list.datasets()) datasets.insert(dataset.name());
  for (const std::string& name : datasets) {
    caller.Ok<v1::DeleteDatasetRequest>("dataset: '$ns/$0' force: true", name);
  }
  caller.Ok<v1::DeleteProviderRequest>("name: '$ns'");
}

}  // namespace e2e
