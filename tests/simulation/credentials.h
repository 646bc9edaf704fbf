// Who may use one controller, and whom it has refused.
#pragma once

#include <map>
#include <string>

#include "tests/simulation/timeline.h"

namespace ampgw::simulation {

// Which token the gateways send.
enum class Auth { kNone, kOwnToken, kForwarded };

// A caller of the gateways. Each has its own token for each controller.
enum class User {
  kAlice,
  // His token is revoked now and then.
  kBob,
  // Amp refuses her writes.
  kReadOnly,
  // Amp never knew his token.
  kStranger,
};

class Credentials {
 public:
  Credentials(std::string controller, Auth auth)
      : controller_(std::move(controller)), auth_(auth) {}

  Auth auth() const { return auth_; }
  std::string TokenOf(User user) const;
  std::string GatewayToken() const { return controller_ + "-gateway"; }
  // For changes that are made directly on Amp.
  std::string OperatorToken() const { return controller_ + "-operator"; }
  // The token that Amp must be sent for a call of `user`. Empty for none.
  std::string SentFor(User user) const;
  // Whether the token is one of this controller's, valid or not.
  bool Owns(const std::string& token) const { return token.starts_with(controller_ + "-"); }
  // The body of `PUT /_sim/settings` that makes amp-sim accept the valid tokens.
  std::string Settings() const;

  bool bob_is_revoked() const { return bob_is_revoked_.current(); }
  void SetBobRevoked(absl::Time now, bool revoked) { bob_is_revoked_.Set(now, revoked); }
  bool IsValid(const std::string& token) const;
  // Whether Amp would have refused every request for `user`, from `from` until now.
  bool InvalidThroughout(User user, absl::Time from) const;

  void RecordRefusal(absl::Time now, const std::string& token) { last_refusal_[token] = now; }
  // Whether a request for `user` was answered 401 or 403, at `from` or later.
  bool Refused(User user, absl::Time from) const;

 private:
  const std::string controller_;
  const Auth auth_;
  Timeline<bool> bob_is_revoked_;
  // By token.
  std::map<std::string, absl::Time> last_refusal_;
};

}  // namespace ampgw::simulation
