// Who else uses the manifests of some datasets. Unlike operations/readers.h, it counts settled jobs
// too, and resolves dependencies from the versions that were observed, so it agrees with the plan.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/project/observed.h"

namespace ampgw::project {

// A manifest that reads another.
struct Reader {
  // With its hash.
  amp::DatasetRef pinned;
  // Its highest version, if it was found through one.
  std::string version;
  // The version or hash by which it names what it reads.
  std::string declared_revision;
  // It has a job.
  bool deployed = false;
};

struct Usage {
  // The readers of a `namespace/name@hash`.
  const std::vector<Reader>& ReadersOf(const amp::DatasetRef& pinned) const;

  // Amp resolves a dependency when a job starts. So a job whose dependency's version has moved
  // since then reads a manifest that nothing names any more, and is also here under
  // `namespace/name`.
  std::map<std::string, std::vector<Reader>> readers;
  // By hash, each `namespace/name` that has a version with it.
  std::map<std::string, std::vector<std::string>> holders;
};

// Each adds the readers of the observed datasets. `observed` and `usage` must outlive the task.

// One cached read for each derived job of the controller.
Task<void> AddDeployedReaders(amp::Upstream upstream, const Observed& observed, Usage& usage);
// Those with a version, outside the `skipped` datasets: cached reads of the whole catalog.
Task<void> AddPublishedReaders(amp::Upstream upstream, std::set<std::string> skipped,
                               const Observed& observed, Usage& usage);

// One request.
Task<void> AddHolders(amp::Upstream upstream, std::string hash, Usage& usage);

}  // namespace ampgw::project
