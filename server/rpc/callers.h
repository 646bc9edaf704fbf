// Who is calling.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "server/call/call.h"
#include "server/rpc/options.h"

namespace grpc {
class ServerContext;
}

namespace ampgw::rpc {

class Callers {
 public:
  // An origin that holds a caller and nothing else, shared by that caller's calls.
  using Identity = std::shared_ptr<const call::Origin>;

  explicit Callers(const Policy& policy);

  // By the bearer token if there is one, else by the client certificate, else anonymous. A wrong
  // token never falls back. Fails with UNAUTHENTICATED.
  absl::StatusOr<Identity> Identify(const grpc::ServerContext& context) const;
  // For a call that began as `before`, perhaps under other callers: OK if it has lost nothing.
  absl::Status Recheck(const grpc::ServerContext& context, const call::Caller& before) const;

 private:
  absl::StatusOr<Identity> ByToken(absl::string_view authorization) const;

  // By SHA-256, so that the time of a lookup says nothing about any token.
  absl::flat_hash_map<std::string, Identity> by_token_digest_;
  absl::flat_hash_map<std::string, Identity> by_certificate_name_;
  Identity anonymous_;
  std::vector<std::string> controllers_;
};

}  // namespace ampgw::rpc
