#include "tests/simulation/credentials.h"

#include <array>

#include "absl/strings/str_cat.h"

namespace ampgw::simulation {

std::string Credentials::TokenOf(User user) const {
  static constexpr std::array kNames = {"alice", "bob-token", "read-only", "stranger"};
  return absl::StrCat(controller_, "-", kNames.at(static_cast<size_t>(user)));
}

std::string Credentials::SentFor(User user) const {
  if (auth_ == Auth::kNone) return "";
  return auth_ == Auth::kOwnToken ? GatewayToken() : TokenOf(user);
}

std::string Credentials::Settings() const {
  if (auth_ == Auth::kNone) return R"({"tokens":null})";
  const std::string bob = bob_is_revoked() ? "" : absl::StrCat(R"(",")", TokenOf(User::kBob));
  return absl::StrCat(R"({"tokens":[")", OperatorToken(), R"(",")", GatewayToken(), R"(",")",
                      TokenOf(User::kAlice), bob, R"("],"read_only_tokens":[")",
                      TokenOf(User::kReadOnly), R"("]})");
}

bool Credentials::IsValid(const std::string& token) const {
  return token != TokenOf(User::kStranger) && (token != TokenOf(User::kBob) || !bob_is_revoked());
}

bool Credentials::InvalidThroughout(User user, absl::Time from) const {
  return auth_ == Auth::kForwarded &&
         (user == User::kStranger || (user == User::kBob && bob_is_revoked_.Always(from)));
}

bool Credentials::Refused(User user, absl::Time from) const {
  const auto found = last_refusal_.find(SentFor(user));
  return found != last_refusal_.end() && found->second >= from;
}

}  // namespace ampgw::simulation
