#include "server/operations/operation.h"

#include "server/call/reasons.h"

namespace ampgw::operations {
namespace {

using enum Locks::Mode;

constexpr char kWholeController[] = "";
// No other key has a space.
constexpr char kRetiring[] = "retiring ";

std::string RetiringKey(const amp::DatasetRef& revision) {
  return kRetiring + (amp::IsHash(revision.revision) ? revision.revision : revision.ToString());
}

}  // namespace

inventory::Loader& Operation::loader() {
  if (loader_ == nullptr) loader_ = std::make_unique<inventory::Loader>();
  return *loader_;
}

Task<Lock> Operation::LockDataset(amp::Upstream upstream, const amp::DatasetRef& dataset) {
  return locks_.Acquire(std::move(upstream), this, dataset.Dataset(), kExclusive);
}

Task<Lock> Operation::LockManifest(amp::Upstream upstream, const std::string& hash) {
  return locks_.Acquire(std::move(upstream), this, hash, kExclusive);
}

Task<Lock> Operation::BeginAddition(amp::Upstream upstream) {
  return locks_.Acquire(std::move(upstream), this, kWholeController, kShared);
}

Task<Lock> Operation::BeginRemoval(amp::Upstream upstream) {
  return locks_.Acquire(std::move(upstream), this, kWholeController, kExclusive);
}

Task<Lock> Operation::MarkRetiring(amp::Upstream upstream, const amp::DatasetRef& revision) {
  return locks_.Acquire(std::move(upstream), this, RetiringKey(revision), kShared);
}

absl::Status Operation::CheckNotRetiring(const amp::Upstream& upstream,
                                         const amp::DatasetRef& revision) const {
  if (!locks_.IsHeldByAnother(upstream, this, RetiringKey(revision))) return absl::OkStatus();
  return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kBeingRetired,
                        revision.ToString() + " is being retired");
}

bool Operation::IsAnyRetiring(const amp::Upstream& upstream) const {
  return locks_.IsAnyHeld(upstream, kRetiring);
}

}  // namespace ampgw::operations
