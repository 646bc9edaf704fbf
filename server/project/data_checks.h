// The checks that stand between data and its readers. The gateway reads no data: it gives the
// caller the queries, and takes its word for the results.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/project/plan.h"
#include "server/project/reporter.h"

namespace ampgw::project {

// Holds an apply's groups back until their checks have passed. The references must outlive it.
class CheckGate {
 public:
  CheckGate(const v1::ApplyProjectRequest& request, const Planned& planned);

  // CHECKS_NOT_RUN if the apply would come to checks that its caller has not run and will not.
  absl::Status CheckRequest() const;

  // These take indexes into the plan's datasets, whose manifests must be registered.
  bool HasFailed(int index) const;
  // If not, it reports the checks that are still to be run.
  bool LetsPass(const std::vector<int>& group, Reporter& reporter, absl::Time now);

  // It has reported checks, so the caller will call again.
  bool holds() const { return holding_since_.has_value(); }
  // Groups that still wait for data have kept those checks from running for long enough.
  bool IsOverdue(absl::Time now) const;

 private:
  // With no queries if there is nothing to run.
  v1::DatasetChecks ChecksOf(int index) const;

  const v1::ApplyProjectRequest& request_;
  const Planned& planned_;
  const std::set<std::string> skipped_;
  const std::set<std::string> passed_;
  const std::set<std::string> failed_;
  std::optional<absl::Time> holding_since_;
};

// The checks of what `latest` is. The project's namespace is valid, and it must outlive the task.
Task<v1::GetProjectChecksResponse> PublishedChecks(amp::Upstream upstream,
                                                   const v1::Project& project);

}  // namespace ampgw::project
