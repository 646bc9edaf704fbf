// Who reads what on one controller, in every namespace. Nothing from here may reach a caller
// unless it may read that dataset.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "amp/gateway/v1/table_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::operations {

// One dependency of one derived dataset.
struct Reader {
  amp::DatasetRef name;
  amp::DatasetRef pinned;
  std::string alias;
  // As declared, and what that resolves to now. The hash is empty if it does not.
  amp::DatasetRef source;
  std::string source_hash;
  // Its job, if that is unsettled.
  std::optional<v1::Job> job;
};

struct Usage {
  // The unsettled jobs that fill tables.
  std::vector<v1::Job> jobs;
  std::vector<Reader> readers;
};

enum class Readers {
  kWithJobs,
  // Those too that have a version and no unsettled job. This reads every manifest.
  kAll,
};
Task<Usage> ReadUsage(amp::Upstream upstream, Readers which);

// The `namespace/name@hash` whose job made the revision.
amp::DatasetRef MadeFor(const v1::Revision& revision);

// Whether the reader's job may have `revision` open. It keeps the revisions that were active when
// it started. `active` are the controller's active revisions.
Task<bool> MayHaveOpen(amp::Upstream upstream, const Reader& reader, const v1::Revision& revision,
                       const std::vector<v1::Revision>& active);

// Sets `unused` on each, or leaves it unset when Amp does not answer soon. Their `versions` must
// be filled already.
Task<void> MarkUnused(amp::Upstream upstream, std::vector<v1::Revision>& revisions);

}  // namespace ampgw::operations
