// The signed tokens that have been verified, so that each call does not check a signature.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "server/call/call.h"

namespace ampgw::auth {

struct VerifiedToken {
  // Its `expires_at` is the token's.
  std::shared_ptr<const call::Origin> origin;
  // That, and the issuer's leeway.
  absl::Time accepted_until;
};

// When it is full, it forgets those that have gone unused the longest.
class VerifiedTokens {
 public:
  explicit VerifiedTokens(size_t max_bytes = size_t{32} << 20) : max_bytes_(max_bytes) {}

  // Null if it is unknown or no longer accepted. The result lasts until the next call.
  const VerifiedToken* Find(absl::string_view token, absl::Time now);
  const VerifiedToken& Add(absl::string_view token, VerifiedToken verified);
  void Clear() { *this = VerifiedTokens(max_bytes_); }

 private:
  // The key is the token itself: a SHA-256 of its kilobyte would be a large part of a cached read.
  struct Hash : absl::Hash<absl::string_view> {
    using is_transparent = void;
  };
  struct EqualInConstantTime {
    using is_transparent = void;
    bool operator()(absl::string_view a, absl::string_view b) const;
  };
  using Tokens = absl::flat_hash_map<std::string, VerifiedToken, Hash, EqualInConstantTime>;

  size_t max_bytes_;
  // When `recent_` has half of the bytes, it takes the place of `older_`.
  Tokens recent_;
  Tokens older_;
  size_t recent_bytes_ = 0;
};

}  // namespace ampgw::auth
