// The failures of the jobs that an apply waits for: counted for its limit, and reported once each.
#pragma once

#include <map>
#include <string>

#include "server/inventory/inventory.h"
#include "server/project/reporter.h"

namespace ampgw::project {

class Failures {
 public:
  // What `planned` already shows is no news. The references must outlive it.
  Failures(const inventory::Inventory& planned, Reporter& reporter)
      : planned_(planned), reporter_(reporter) {}

  // Gives the number in the current run of `job`, which fills the tables of `dataset`. It asks Amp
  // only if the job has changed. A job that the caller may not read is not reported.
  Task<size_t> Read(amp::Upstream upstream, std::string dataset, v1::Job job);

 private:
  struct Known {
    // The job's `updated_at` when its log was read up to there.
    absl::Time read_to = absl::InfinitePast();
    size_t in_run = 0;
  };

  // The id of its last failure that was reported, and the time up to which none is news.
  Mark Told(const v1::Job& job);

  const inventory::Inventory& planned_;
  Reporter& reporter_;
  // By job.
  std::map<int64_t, Known> known_;
};

}  // namespace ampgw::project
