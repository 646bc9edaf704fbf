#include "server/operations/registration.h"

#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/manifests.h"
#include "server/amp/rules/manifest_checks.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/fleet/fan_out.h"
#include "server/json/writer.h"
#include "server/operations/rights.h"

namespace ampgw::operations {
namespace {

absl::StatusOr<json::Document> ParseManifest(const amp::Upstream& upstream,
                                             absl::string_view text) {
  absl::StatusOr<json::Document> manifest = upstream.ParseDocument("the manifest", text);
  const absl::Status usable =
      manifest.ok() ? amp::CheckManifest(manifest->root()) : manifest.status();
  if (!usable.ok()) return usable;
  return manifest;
}

Task<json::Document> StoredManifest(amp::Upstream upstream, amp::DatasetRef pinned) {
  const auto stored = co_await Try(amp::ManifestOf(upstream, std::move(pinned)));
  co_return ParseManifest(upstream, stored->json());
}

Task<void> RequireReadableSources(amp::Upstream upstream, json::Value manifest) {
  std::map<std::string, std::string> dependencies;
  for (const auto& [alias, reference] : manifest["dependencies"].MembersIfAny()) {
    dependencies.emplace(alias, reference.String());
  }
  return RequireReadableDependencies(std::move(upstream), std::move(dependencies));
}

// Naming a manifest lets its new namespace read it, so the caller must already be able to.
Task<void> RequireKnownManifest(amp::Upstream upstream, amp::DatasetRef pinned) {
  if (upstream.call.view().whole()) co_return absl::OkStatus();
  const absl::Status linked = (co_await amp::Resolve(upstream, pinned)).status();
  if (!absl::IsNotFound(linked)) co_return linked;
  co_return co_await RequireReadableManifest({upstream}, pinned.revision);
}

absl::Status CheckNothingIsRetiring(const Operation& operation, const amp::Upstream& upstream,
                                    const amp::DatasetRef& dataset, json::Value manifest) {
  absl::Status status = operation.CheckNotRetiring(upstream, dataset);
  status.Update(operation.CheckNotRetiring(upstream, dataset.At("")));
  for (const auto& [alias, reference] : manifest["dependencies"].MembersIfAny()) {
    const auto source = amp::ParseDataset(reference.String(), amp::RevisionRule::kRequired);
    if (source.ok()) status.Update(operation.CheckNotRetiring(upstream, *source));
  }
  return status;
}

// What keeps a version from moving. Neither is set if there is no version, or it may be replaced.
struct Guard {
  std::string hash = {};
  bool new_version = false;
};

Task<Guard> ReadGuard(amp::Upstream upstream, amp::DatasetRef dataset, bool replace,
                      std::string* held) {
  const bool guarded = !replace && !dataset.revision.empty();
  if (!guarded && held == nullptr) co_return Guard();
  if (dataset.revision.empty()) dataset = dataset.At(amp::kDev);
  const std::string hash = co_await Try(amp::HashOfVersion(upstream, dataset));
  if (held != nullptr) *held = hash;
  co_return guarded ? Guard{hash, hash.empty()} : Guard();
}

absl::Status RequireUnmoved(const amp::Upstream& upstream, const amp::DatasetRef& dataset,
                            const std::string& hash, const std::string& held) {
  if (held.empty() || held == hash) return absl::OkStatus();
  return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kVersionExists,
                        absl::StrCat(dataset.ToString(), " already holds manifest ", held, ", not ",
                                     hash, ": register another version, or set replace"));
}

// `manifest_json` is as for amp::RegisterDataset. Amp moves a version without a word, so one that
// was `new_version` is read back: another replica may have registered it at the same moment.
Task<v1::Dataset> RegisterAndConfirm(amp::Upstream upstream, amp::DatasetRef dataset,
                                     std::string manifest_json, bool new_version) {
  v1::Dataset registered = co_await Try(amp::RegisterDataset(upstream, dataset, manifest_json));
  if (!new_version) co_return registered;
  const call::Subcall follow_up = fleet::FollowUp(upstream);
  const auto now = co_await amp::ReadVersion(upstream.With(follow_up.call()), dataset);
  if (!now.ok() || !now->has_value() ||
      call::FromProto((*now)->updated_at()) == call::FromProto((*now)->created_at())) {
    co_return registered;
  }
  const bool ours = (*now)->manifest_hash() == registered.manifest_hash();
  co_return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kVersionExists,
      absl::StrCat(dataset.ToString(),
                   " was registered with another manifest at the same moment, and now holds ",
                   ours ? "this one, " : "the other, ", (*now)->manifest_hash(),
                   ": check which it should hold, and register the other under a new version"));
}

Task<v1::Dataset> RegisterUnlessMoved(amp::Upstream upstream, amp::DatasetRef dataset,
                                      std::string hash, Guard guard) {
  co_await Try(RequireUnmoved(upstream, dataset, hash, guard.hash));
  co_return co_await RegisterAndConfirm(upstream, dataset, json::Quote(hash), guard.new_version);
}

// No route says which keys a release keeps, but what it stored does.
Task<void> RequireKeysKept(amp::Upstream upstream, json::Value manifest, amp::DatasetRef pinned) {
  std::set<std::string> dropped = amp::DroppableKeysIn(manifest);
  if (dropped.empty()) co_return absl::OkStatus();
  const json::Document stored = co_await Try(StoredManifest(upstream, std::move(pinned)));
  for (const std::string& kept : amp::DroppableKeysIn(stored.root())) dropped.erase(kept);
  if (dropped.empty()) co_return absl::OkStatus();
  co_return upstream.Unsupported(
      absl::StrCat("these manifest keys, and would drop them: ", absl::StrJoin(dropped, ", ")));
}

// A token that is limited to namespaces can store a manifest, and so learn its hash, only by
// registering it; and some builds can read it back only then. That moves `dev`, which a refusal
// moves back.
Task<v1::Dataset> RegisterThroughDev(amp::Upstream upstream, amp::DatasetRef dataset,
                                     json::Value manifest, Guard guard) {
  const std::string earlier = co_await Try(amp::HashOfVersion(upstream, dataset.At(amp::kDev)));
  const std::string hash =
      (co_await Try(amp::RegisterDataset(upstream, dataset.At(""), manifest.Json())))
          .manifest_hash();
  absl::Status refusal = co_await RequireKeysKept(upstream, manifest, dataset.At(hash));
  refusal.Update(RequireUnmoved(upstream, dataset, hash, guard.hash));
  if (refusal.ok()) co_return co_await RegisterUnlessMoved(upstream, dataset, hash, guard);
  if (earlier == hash) co_return refusal;
  if (!earlier.empty()) {
    const auto restored = co_await amp::RegisterDataset(upstream.With(upstream.call.Detached()),
                                                        dataset.At(""), json::Quote(earlier));
    if (restored.ok()) co_return refusal;
  }
  co_return call::Error(refusal.code(), call::InfoOf(refusal),
                        absl::StrCat(refusal.message(), ". The tag dev now holds ", hash));
}

}  // namespace

Task<std::string> StoreChecked(amp::Upstream upstream, std::string manifest_json) {
  const json::Document manifest = co_await Try(ParseManifest(upstream, manifest_json));
  const std::string hash = co_await Try(amp::StoreManifest(upstream, manifest.root().Json()));
  co_await Try(RequireKeysKept(upstream, manifest.root(), {"", "", hash}));
  co_return hash;
}

Task<std::string> CheckRegistration(amp::Upstream upstream, amp::DatasetRef dataset,
                                    std::string manifest_json, std::string hash) {
  if (!hash.empty()) {
    co_await Try(RequireKnownManifest(upstream, dataset.At(hash)));
    manifest_json =
        std::string((co_await Try(amp::ManifestOf(upstream, dataset.At(hash))))->json());
  }
  const json::Document manifest = co_await Try(ParseManifest(upstream, manifest_json));
  co_await Try(RequireReadableSources(upstream, manifest.root()));
  co_return manifest_json;
}

Task<v1::Dataset> RegisterText(Operation& operation, amp::Upstream upstream,
                               amp::DatasetRef dataset, std::string manifest_json, bool replace,
                               std::string* held) {
  const json::Document manifest = co_await Try(ParseManifest(upstream, manifest_json));
  co_await Try(RequireReadableSources(upstream, manifest.root()));
  co_await Try(CheckNothingIsRetiring(operation, upstream, dataset, manifest.root()));
  const Guard kept = co_await Try(ReadGuard(upstream, dataset, replace, held));
  // Only storing it shows its hash, and so whether it is the manifest that is being retired.
  if (kept.hash.empty() && amp::DroppableKeysIn(manifest.root()).empty() &&
      !operation.IsAnyRetiring(upstream)) {
    co_return co_await RegisterAndConfirm(upstream, dataset, manifest.root().Json(),
                                          kept.new_version);
  }
  const absl::StatusOr<std::string> hash =
      co_await StoreChecked(upstream, std::move(manifest_json));
  const bool needs_name =
      absl::IsUnimplemented(hash.status()) && amp::Lacks(upstream, amp::Feature::kManifestByHash);
  if (absl::IsPermissionDenied(hash.status()) || needs_name) {
    co_return co_await RegisterThroughDev(upstream, dataset, manifest.root(), kept);
  }
  co_await Try(hash.status());
  co_await Try(operation.CheckNotRetiring(upstream, dataset.At(*hash)));
  co_return co_await RegisterUnlessMoved(upstream, dataset, *hash, kept);
}

Task<v1::Dataset> RegisterHash(Operation& operation, amp::Upstream upstream,
                               amp::DatasetRef dataset, std::string hash, bool replace,
                               std::string* held) {
  co_await Try(RequireKnownManifest(upstream, dataset.At(hash)));
  const json::Document manifest = co_await Try(StoredManifest(upstream, dataset.At(hash)));
  co_await Try(RequireReadableSources(upstream, manifest.root()));
  co_await Try(CheckNothingIsRetiring(operation, upstream, dataset, manifest.root()));
  const Guard kept = co_await Try(ReadGuard(upstream, dataset, replace, held));
  co_await Try(operation.CheckNotRetiring(upstream, dataset.At(hash)));
  co_return co_await RegisterUnlessMoved(upstream, dataset, std::move(hash), kept);
}

}  // namespace ampgw::operations
