// The calls that a page makes only when someone looks, such as for a schema. Pages share the
// answers.
#pragma once

#include <future>
#include <map>
#include <optional>
#include <string>

#include "amp/gateway/client.h"

namespace ampgw::cli::ui {

// For one thread, which it never blocks.
class Reads {
 public:
  explicit Reads(amp::gateway::Client client) : client_(std::move(client)) {}
  ~Reads() { destroyed_.Cancel(); }

  // The outcome of a call of `rpc` that began at `since` or later. If there is none, it starts one
  // and gives `null`: ask again. INVALID_ARGUMENT unless it is a read that the page has a use for.
  absl::StatusOr<std::string> Get(const std::string& rpc, const std::string& request_json,
                                  absl::Time since, absl::Time now);

 private:
  struct Outcome {
    std::string json;
    // It failed in a way that may pass.
    bool transient = false;
  };
  struct Read {
    std::future<Outcome> running;
    std::optional<Outcome> outcome;
    absl::Time began_at = absl::InfinitePast();
    absl::Time wanted_at = absl::InfinitePast();
  };

  // Takes the outcomes of calls that have ended, and forgets old ones. Gives how many still run.
  int Collect(absl::Time now);

  const amp::gateway::Client client_;
  amp::gateway::Cancellation destroyed_;
  // By the RPC and its request.
  std::map<std::pair<std::string, std::string>, Read> reads_;
};

}  // namespace ampgw::cli::ui
