#include "server/auth/callers.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/call/token.h"

namespace ampgw::auth {
namespace {

Callers::Identity IdentityOf(const call::Caller& caller) {
  auto origin = std::make_shared<call::Origin>();
  origin->caller = std::make_shared<const call::Caller>(caller);
  return origin;
}

absl::Status BadCredential(absl::string_view message) {
  return call::Error(absl::StatusCode::kUnauthenticated, reason::kBadCredential, message);
}

}  // namespace

Callers::Callers(const Options& options) : controllers_(options.controllers) {
  for (const KnownCaller& known : options.callers) {
    const Identity identity = IdentityOf(known.caller);
    for (const std::string& token : known.tokens) by_token_digest_[call::Sha256(token)] = identity;
    for (const std::string& name : known.certificate_names) by_certificate_name_[name] = identity;
  }
  if (options.anonymous_role.has_value()) {
    anonymous_ = IdentityOf({"anonymous", *options.anonymous_role, std::nullopt});
  }
}

absl::StatusOr<Callers::Identity> Callers::Identify(const Credentials& credentials) const {
  const bool open_to_all = by_token_digest_.empty() && by_certificate_name_.empty();
  if (open_to_all && anonymous_ != nullptr) return anonymous_;
  if (credentials.authorizations.size() > 1)
    return BadCredential("`authorization` was sent more than once");
  if (!credentials.authorizations.empty()) return ByToken(credentials.authorizations.front());
  const std::vector<std::string> names =
      by_certificate_name_.empty() ? std::vector<std::string>() : credentials.certificate_names();
  for (const std::string& name : names) {
    const auto known = by_certificate_name_.find(name);
    if (known != by_certificate_name_.end()) return known->second;
  }
  if (anonymous_ != nullptr) return anonymous_;
  if (!names.empty()) {
    return BadCredential("no caller has the certificate name " + call::Quoted(names[0]));
  }
  return BadCredential(
      "this gateway needs a credential: the metadata `authorization: Bearer TOKEN`, or a client "
      "certificate");
}

absl::StatusOr<Callers::Identity> Callers::ByToken(absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return BadCredential("`authorization` must be `Bearer TOKEN`");
  }
  const auto known = by_token_digest_.find(
      call::Sha256(absl::StripAsciiWhitespace(authorization.substr(kScheme.size()))));
  if (known == by_token_digest_.end()) return BadCredential("no caller has this bearer token");
  return known->second;
}

absl::Status Callers::Recheck(const Credentials& credentials, const call::Caller& before) const {
  const absl::StatusOr<Identity> identity = Identify(credentials);
  if (!identity.ok()) {
    return call::Error(absl::StatusCode::kUnauthenticated, reason::kAccessWithdrawn,
                       "the gateway no longer accepts this caller's credential");
  }
  const call::Caller& now = *(*identity)->caller;
  const auto lost = [&](const std::string& name) {
    return before.MayUse(name) && !now.MayUse(name);
  };
  const auto lowered = [&now](const auto& entry) { return now.RoleIn(entry.first) < entry.second; };
  if (now.role >= before.role &&
      std::none_of(before.namespaces.begin(), before.namespaces.end(), lowered) &&
      std::none_of(controllers_.begin(), controllers_.end(), lost)) {
    return absl::OkStatus();
  }
  // What is left may be enough for this stream. A client finds out by resuming it.
  return call::Error(absl::StatusCode::kUnavailable, reason::kAccessWithdrawn,
                     "this caller has lost a role or a controller; call again to go on with what "
                     "is left");
}

}  // namespace ampgw::auth
