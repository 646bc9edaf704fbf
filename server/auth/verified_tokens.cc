#include "server/auth/verified_tokens.h"

#include <openssl/crypto.h>

#include <utility>

namespace ampgw::auth {

bool VerifiedTokens::EqualInConstantTime::operator()(absl::string_view a,
                                                     absl::string_view b) const {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

const VerifiedToken* VerifiedTokens::Find(absl::string_view token, absl::Time now) {
  if (recent_.empty()) return nullptr;
  if (const auto found = recent_.find(token); found != recent_.end()) {
    return now < found->second.accepted_until ? &found->second : nullptr;
  }
  const auto found = older_.find(token);
  if (found == older_.end() || now >= found->second.accepted_until) return nullptr;
  return &Add(token, found->second);
}

const VerifiedToken& VerifiedTokens::Add(absl::string_view token, VerifiedToken verified) {
  constexpr size_t kOverheadBytes = 320;
  const size_t bytes = token.size() + verified.origin->subject.size() + kOverheadBytes;
  if (recent_bytes_ + bytes > max_bytes_ / 2) {
    older_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
  }
  recent_bytes_ += bytes;
  return recent_[std::string(token)] = std::move(verified);
}

}  // namespace ampgw::auth
