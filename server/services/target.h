// What a request is aimed at. Each method declares one of the functions below, which reads the
// target out of its request and checks the names in it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/amp/rules/names.h"
#include "server/fleet/routing.h"

namespace ampgw::services {

struct Target {
  // How the controller is found when the request names none.
  enum class Routing {
    // The gateway answers by itself.
    kNowhere,
    // All that the caller may use.
    kEvery,
    // There must be only one.
    kOnly,
    // The owner of the namespace.
    kOwner,
    // The owner, or else a search for the dataset.
    kDatasetHolder,
    // Any that stores the manifest.
    kManifestHolder,
  };

  // Whose the target is, beyond any namespace that the request names.
  enum class Scope {
    // Only the caller's general role counts.
    kNoNamespace,
    // The named namespace's. If none is named, the handler keeps to those that the caller may use.
    kNamespaces,
    // Only Amp can say whose these are.
    kJob,
    kRevision,
    kFile,
    kManifest,
  };

  Routing routing;
  // As the request names it; may be empty.
  std::string controller;
  // As much of a dataset as the request names: all of it, a namespace, a manifest's hash as the
  // revision, or nothing.
  amp::DatasetRef dataset = {};
  // Of a job, a table revision or a file.
  int64_t id = 0;
  // With kDatasetHolder.
  fleet::Subject subject = fleet::Subject::kState;
  Scope scope = Scope::kNoNamespace;
  // Further namespaces or datasets that the request names. The caller needs the role in each.
  std::vector<std::string> named = {};
};

// `target` with that scope.
Target In(Target::Scope scope, Target target);

// Each adds one checked name to `target`.
absl::StatusOr<Target> WithDataset(Target target, absl::string_view text, amp::RevisionRule rule);
absl::StatusOr<Target> WithNamespace(Target target, const std::string& ns);
absl::StatusOr<Target> WithHash(Target target, absl::string_view hash);
absl::StatusOr<Target> WithId(Target target, absl::string_view field, int64_t id);

// Every controller, whatever the request says, and the caller's namespaces there.
inline constexpr auto OnFleet = [](const auto&) {
  return In(Target::Scope::kNamespaces, {Target::Routing::kEvery, ""});
};
// The rest take a request with `controller`. This one is for lists.
inline constexpr auto OnControllers = [](const auto& request) {
  return Target{Target::Routing::kEvery, request.controller()};
};
inline constexpr auto OnController = [](const auto& request) {
  return Target{Target::Routing::kOnly, request.controller()};
};

// The same two, for what belongs to namespaces: a role in any namespace gets past the pipeline, and
// the handler checks each row.
inline constexpr auto OnRows = [](const auto& request) {
  return In(Target::Scope::kNamespaces, OnControllers(request));
};
inline constexpr auto OnRowsOfOne = [](const auto& request) {
  return In(Target::Scope::kNamespaces, OnController(request));
};

// A list whose `namespace` is a filter, and may be empty.
inline constexpr auto OnNamespaces = [](const auto& request) -> absl::StatusOr<Target> {
  if (request.namespace_().empty()) return OnRows(request);
  return WithNamespace(OnControllers(request), request.namespace_());
};

inline constexpr auto OnJob = [](const auto& request) {
  return WithId(In(Target::Scope::kJob, OnController(request.job())), "job id", request.job().id());
};
inline constexpr auto OnRevision = [](const auto& request) {
  return WithId(In(Target::Scope::kRevision, OnController(request)), "id", request.id());
};
inline constexpr auto OnFile = [](const auto& request) {
  return WithId(In(Target::Scope::kFile, OnController(request)), "id", request.id());
};

// A `dataset` to read, on whichever controller holds it.
constexpr auto OnHeldDataset(fleet::Subject subject) {
  return [subject](const auto& request) {
    return WithDataset({Target::Routing::kDatasetHolder, request.controller(), {}, 0, subject},
                       request.dataset(),
                       subject == fleet::Subject::kVersions ? amp::RevisionRule::kNone
                                                            : amp::RevisionRule::kLatestByDefault);
  };
}

// A `dataset` to write. Its controller is never guessed.
constexpr auto OnOwnedDataset(amp::RevisionRule rule) {
  return [rule](const auto& request) {
    return WithDataset({Target::Routing::kOwner, request.controller()}, request.dataset(), rule);
  };
}

}  // namespace ampgw::services
