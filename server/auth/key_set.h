// An issuer's public keys (RFC 7517), and the check of a signature. Only this file's source
// includes cjose.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/auth/jwt.h"

namespace ampgw::auth {

// Cheap to copy.
class KeySet {
 public:
  // Leaves out the keys that cannot sign a token here: those for another use, shared secrets, other
  // types than RSA and EC, RSA under 2048 bits, and damaged ones. So the result may be empty.
  static absl::StatusOr<KeySet> Parse(absl::string_view text);

  size_t size() const { return keys_.size(); }
  // Whether it has every key of `other`, unchanged.
  bool Includes(const KeySet& other) const;

  // OK if one of the keys signed `jwt`, by an algorithm that is the key's own. NOT_FOUND if a key
  // that is not here may have. Otherwise UNAUTHENTICATED.
  absl::Status Verify(const Jwt& jwt) const;

 private:
  struct Key;
  std::vector<std::shared_ptr<const Key>> keys_;
};

}  // namespace ampgw::auth
