// Carries out retirements. It stops all their jobs first. Then for each it checks again, hands the
// job over, deletes the jobs so that none can revive, deletes the tables, and last the versions: a
// call that is repeated after a failure finds what is left through those.
#pragma once

#include <functional>
#include <vector>

#include "server/project/retirement.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

// Takes the index of a retirement that has ended, and the number of files that it deleted.
using OnRemoved = std::function<void(size_t, const absl::StatusOr<uint64_t>&)>;

// `named` are decided, and readers come first. Nothing goes that they do not name. One that is
// refused has its job started again, and the others go on; after any other error they all do, and
// that is the result. The upstream is fresh, and the loader has their readers and tables.
Task<void> Remove(Rpcs rpcs, std::vector<Retirement> named, OnRemoved on_removed);

// The first reads what DecideRetirement needs, and the second as many sizes as Amp gives soon.
// `asked` must outlive the task.
Task<void> ReadForRetiring(Rpcs rpcs, const std::vector<Retirement>& asked, bool delete_data);
Task<void> ReadSizes(Rpcs rpcs, const std::vector<Retirement>& asked);

// Adds the composite of its jobs, if they have one.
Task<void> AddComposite(amp::Upstream upstream, Retirement& retirement);

// `cause` with `cannot retire WHAT: ` in front.
absl::Status CannotRetire(const amp::Upstream& upstream, const amp::DatasetRef& what,
                          const absl::Status& cause);

}  // namespace ampgw::project
