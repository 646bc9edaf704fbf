// Amp resolves a derived job's dependencies, and plans its SQL, each time the job starts. So a job
// that runs now can be unable to start again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/amp/dependencies.h"
#include "server/diagnosis/actions.h"

namespace ampgw::diagnosis {

struct StartProblem {
  // Such as `its dependency acme/eth@1.0.0 is no longer registered`.
  std::string cause;
  // The way out, as a sentence and as data.
  std::string remedy;
  Actions actions;
};

// A dependency that is gone, or against which Amp cannot plan the SQL. `graph` is of the dataset
// and its own dependencies. Those that the caller may not read are not judged.
Task<std::optional<StartProblem>> FindChangedDependency(amp::Upstream upstream,
                                                        amp::DependencyGraph graph);

}  // namespace ampgw::diagnosis
