// Which job fills a dataset's tables. Amp keys data by manifest hash, so tables outlive their job,
// and deploying the same manifest under another name takes them over.
#pragma once

#include <optional>
#include <vector>

#include "amp/gateway/v1/table_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

// Jobs here have no `error`.
struct Deployment {
  // The job to read progress from: the writer, or else the dataset's own. Null when there is none.
  const v1::Job* job() const {
    return writer.has_value() ? &*writer : own.has_value() ? &*own : nullptr;
  }
  // Whether `job` may still take the tables: it has yet to start, or has only just started.
  bool MayBeClaimedBy(const v1::Job& job, absl::Time wall_time) const;
  // Whether a revision has a writer that Amp then did not find.
  bool NamesAMissingWriter() const;

  // The sync job that was deployed under the dataset's own name.
  std::optional<v1::Job> own;
  // The job that writes the active revisions. Often `own`.
  std::optional<v1::Job> writer;
  // The active revisions that have the dataset's hash. For a token that may not list revisions,
  // there is one for each table that `own` writes, with no field set but `writer`.
  std::vector<v1::Revision> revisions;
  // Amp denied one of the requests, so another name's job may be writing the tables unseen.
  bool partly_denied = false;
  // That denial, if the dataset is gone too, so that not even its own job can be seen.
  absl::Status blinded_by = {};
};

// Each takes a dataset with a hash as its revision, and does not check that it belongs there.

// One request.
Task<std::optional<v1::Job>> FindOwnSyncJob(Upstream upstream, DatasetRef pinned);
// Reads every active revision of the controller, at one request for each thousand, however many
// datasets are asked for.
Task<std::vector<Deployment>> FindDeployments(Upstream upstream, std::vector<DatasetRef> pinned);
Task<Deployment> FindDeployment(Upstream upstream, DatasetRef pinned);

}  // namespace ampgw::amp
