// What a call shares with the calls that it makes: one inventory, and the locks that it holds.
#pragma once

#include <memory>
#include <string>

#include "server/inventory/loader.h"
#include "server/operations/locks.h"

namespace ampgw::operations {

// It may take again a lock that it holds. Take them in the order in which they are declared here.
class Operation {
 public:
  explicit Operation(Locks& locks) : locks_(locks) {}

  // For the writes that move a dataset's versions.
  Task<Lock> LockDataset(amp::Upstream upstream, const amp::DatasetRef& dataset);
  // For those that start or end a manifest's jobs, under any name. Amp takes two deploys under two
  // names, and leaves the first job with no tables. Take several in the order of their hashes.
  Task<Lock> LockManifest(amp::Upstream upstream, const std::string& hash);
  // A registration or a deploy can make a reader of anything, so none runs on the controller
  // between a removal's last check and its write. Additions do not exclude each other.
  Task<Lock> BeginAddition(amp::Upstream upstream);
  Task<Lock> BeginRemoval(amp::Upstream upstream);

  // Deleting files takes too long to hold up every addition. While this mark lives, only those that
  // name the version or the hash are refused.
  Task<Lock> MarkRetiring(amp::Upstream upstream, const amp::DatasetRef& revision);
  // BEING_RETIRED if another operation has marked it.
  absl::Status CheckNotRetiring(const amp::Upstream& upstream,
                                const amp::DatasetRef& revision) const;
  // Whether anything is marked.
  bool IsAnyRetiring(const amp::Upstream& upstream) const;

  // For the one controller that the call is routed to. Most calls never ask for it.
  inventory::Loader& loader();

 private:
  Locks& locks_;
  std::unique_ptr<inventory::Loader> loader_;
};

}  // namespace ampgw::operations
