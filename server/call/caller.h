#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"

namespace ampgw::call {

// Each role may do all that the ones before it may.
enum class Role { kReader, kOperator, kAdmin };

constexpr absl::string_view RoleName(Role role) {
  return role == Role::kAdmin ? "admin" : role == Role::kOperator ? "operator" : "reader";
}

// Who is calling, as the `rpc` room established it.
struct Caller {
  bool MayUse(absl::string_view controller) const {
    return !controllers.has_value() || controllers->contains(controller);
  }
  bool operator==(const Caller&) const = default;

  std::string name;
  Role role = Role::kReader;
  // Unset: all of them.
  std::optional<absl::flat_hash_set<std::string>> controllers;
};

}  // namespace ampgw::call
