// Which table revisions may be deleted.
#pragma once

#include <vector>

#include "server/amp/revisions.h"

namespace ampgw::operations {

// Sets `unused` on each, or leaves it unset when Amp does not answer soon. Their `versions` must
// be filled already.
Task<void> MarkUnused(amp::Upstream upstream, std::vector<v1::Revision>& revisions);

}  // namespace ampgw::operations
