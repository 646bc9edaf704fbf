// One HTTP request, one reply.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"

namespace ampgw::http {

struct Request {
  std::string method;
  // Already escaped; sent as it is.
  std::string url;
  // Values hold no control characters.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  // False for a write: the transport must never send it twice.
  bool resendable = true;
  // Requests that name the same pool share its idle connections and its resolved addresses. With
  // none, the request resolves the name itself and has a connection of its own.
  std::optional<std::string> pool = "";
  absl::Duration connect_timeout;
  absl::Duration timeout;
  size_t max_reply_bytes = 0;
  // Empty: the system's certificates.
  std::string ca_file;
  // Empty: no proxy, whatever the environment says.
  std::string proxy;
};

struct Reply {
  enum class Outcome {
    kAnswered,
    // The request certainly did not leave.
    kNotSent,
    // It may have arrived, and the connection closed or broke.
    kNoReply,
    // It may have arrived, and `timeout` passed.
    kTimedOut,
    kTooLarge,
  };

  bool succeeded() const { return outcome == Outcome::kAnswered && status / 100 == 2; }

  Outcome outcome = Outcome::kNotSent;
  // With kAnswered. Redirects are not followed.
  int status = 0;
  std::string body;
  // Otherwise, the cause for people, in ASCII.
  std::string failure;
  // With kAnswered, the headers `Date` and `Retry-After` as they came, or empty.
  std::string date = {};
  std::string retry_after = {};
};

// A request under way. Destroying it abandons the request, and its callback never runs.
class Transfer {
 public:
  virtual ~Transfer() = default;

  // It went out on a connection from the pool, and not one byte has come back.
  virtual bool IsSilentOnReusedConnection() const { return false; }
};

// Used on the loop thread only.
class Transport {
 public:
  virtual ~Transport() = default;

  // Never queues and never blocks. `done` runs once, on the loop, and never inside Start.
  [[nodiscard]] virtual std::unique_ptr<Transfer> Start(Request request,
                                                        std::function<void(Reply)> done) = 0;
  // Later requests use none of the connections and addresses that the pool has now.
  virtual void EmptyPool(const std::string& /*pool*/) {}
};

}  // namespace ampgw::http
