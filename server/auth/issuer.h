// One issuer of signed tokens, and its keys, kept up to date.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/async/wait.h"
#include "server/auth/key_set.h"
#include "server/auth/options.h"
#include "server/http/transport.h"

namespace ampgw::auth {

// A fetch that fails leaves the known keys in use.
class Issuer {
 public:
  // `on_withdrawal` runs after a fetch has found a key gone or changed.
  Issuer(async::Scheduler& scheduler, http::Transport& transport,
         std::function<void()> on_withdrawal);

  // Call it before any other. It starts a fetch, and keeps the known keys if their URL is the same.
  void Configure(IssuerOptions options);

  const IssuerOptions& options() const { return options_; }
  const KeySet& keys() const { return keys_; }
  // OK if the last fetch gave keys. Otherwise UNAVAILABLE: there may be keys that we do not know.
  absl::Status CheckReachable() const;

  // For a token whose key is unknown: starts a fetch, unless one is under way or another such token
  // has just had one.
  void Prompt();
  // Ends when the fetch under way does, if there is one, or at once with UNAVAILABLE if too many
  // wait.
  Task<void> AwaitFetch(async::Cancellation cancellation);

 private:
  void Fetch();
  void Take(const absl::StatusOr<KeySet>& fetched);

  async::Scheduler& scheduler_;
  http::Transport& transport_;
  const std::function<void()> on_withdrawal_;
  IssuerOptions options_;
  KeySet keys_;
  // Empty if the last fetch succeeded.
  std::string failure_;
  absl::Time next_prompt_ = absl::InfinitePast();
  // Not null during a fetch. Its callbacks hold it weakly, so replacing it abandons them.
  std::shared_ptr<void> fetch_;
  std::unique_ptr<http::Transfer> transfer_;
  async::Timer next_fetch_;
  async::Signal fetched_;
  int waiters_ = 0;
};

}  // namespace ampgw::auth
