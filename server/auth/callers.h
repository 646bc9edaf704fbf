// Who is calling.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "server/auth/options.h"
#include "server/call/call.h"

namespace ampgw::auth {

// What a call presents. It points into the call.
struct Credentials {
  // Each value of the metadata `authorization`.
  absl::InlinedVector<absl::string_view, 1> authorizations;
  // Gives the names in its verified client certificate.
  std::function<std::vector<std::string>()> certificate_names;
};

class Callers {
 public:
  // An origin that holds a caller and nothing else, shared by that caller's calls.
  using Identity = std::shared_ptr<const call::Origin>;

  explicit Callers(const Options& options);

  // By the bearer token if there is one, else by the client certificate, else anonymous. A wrong
  // token never falls back. Fails with UNAUTHENTICATED.
  absl::StatusOr<Identity> Identify(const Credentials& credentials) const;
  // For a call that began as `before`, perhaps under other callers: OK if it has lost nothing.
  absl::Status Recheck(const Credentials& credentials, const call::Caller& before) const;

 private:
  absl::StatusOr<Identity> ByToken(absl::string_view authorization) const;

  // By SHA-256, so that the time of a lookup says nothing about any token.
  absl::flat_hash_map<std::string, Identity> by_token_digest_;
  absl::flat_hash_map<std::string, Identity> by_certificate_name_;
  Identity anonymous_;
  std::vector<std::string> controllers_;
};

}  // namespace ampgw::auth
