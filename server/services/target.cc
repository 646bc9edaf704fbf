#include "server/services/target.h"

#include <utility>

namespace ampgw::services {

Target In(Target::Scope scope, Target target) {
  target.scope = scope;
  return target;
}

absl::StatusOr<Target> WithDataset(Target target, absl::string_view text, amp::RevisionRule rule) {
  absl::StatusOr<amp::DatasetRef> dataset = amp::ParseDataset(text, rule);
  if (!dataset.ok()) return dataset.status();
  target.dataset = *std::move(dataset);
  return In(Target::Scope::kNamespaces, std::move(target));
}

absl::StatusOr<Target> WithNamespace(Target target, const std::string& ns) {
  if (absl::Status checked = amp::CheckNamespace(ns); !checked.ok()) return checked;
  target.dataset.ns = ns;
  return In(Target::Scope::kNamespaces, std::move(target));
}

absl::StatusOr<Target> WithHash(Target target, absl::string_view hash) {
  absl::StatusOr<std::string> parsed = amp::ParseHash(hash);
  if (!parsed.ok()) return parsed.status();
  target.dataset.revision = *std::move(parsed);
  return target;
}

absl::StatusOr<Target> WithId(Target target, absl::string_view field, int64_t id) {
  if (absl::Status checked = amp::CheckId(field, id); !checked.ok()) return checked;
  target.id = id;
  return target;
}

}  // namespace ampgw::services
