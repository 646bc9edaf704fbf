#pragma once

// The actions of commands that follow a stream. They draw bars on a terminal, and write plain lines
// or JSON lines elsewhere. Once the gateway has answered, they reconnect for as long as it takes.

#include "client/cli/command.h"

namespace ampgw::cli {

// `reached` says that the gateway has already answered this command. Fails unless the job
// completes.
absl::Status FollowJob(Invocation& run, const v1::WatchJobRequest& request, bool reached = false);
absl::Status FollowSync(Invocation& run, const v1::WatchSyncRequest& request, bool reached = false);
absl::Status FollowJobs(Invocation& run, const v1::WatchJobsRequest& request);
absl::Status FollowDatasets(Invocation& run);

// Prints the job once it has settled, and fails unless it completed.
absl::Status WaitForJob(Invocation& run);

}  // namespace ampgw::cli
