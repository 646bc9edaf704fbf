#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "absl/time/time.h"

namespace ampsim {

struct World;

struct Request {
  std::string method;
  std::string target;                          // The path and the query, still percent-encoded.
  std::map<std::string, std::string> headers;  // Names are in lower case.
  std::string body;
};

struct Reply {
  enum class Kind {
    kAnswer,  // Send the status and the body.
    kDrop,    // Close the connection without a reply.
    kHang,    // Keep the connection open and never reply.
  };
  Kind kind = Kind::kAnswer;
  int status = 200;
  std::string content_type;  // Empty when there is no body.
  std::string body;
  std::map<std::string, std::string> headers;  // `Date`, and what a fault adds.
  absl::Duration delay;                        // The transport waits this long before it delivers.
};

// A stateful stand-in for an Amp controller, its workers and their chain. It does no I/O and reads
// no clock: the same seed, requests and times give the same replies. Not thread-safe.
//
// It starts with one live worker, "worker-1", that can sync any raw dataset. Tests steer it through
// the routes under /_sim/, which sim/README.md describes.
class Simulator {
 public:
  // `api` is "2026-03", "2026-04" or "2026-11"; anything else throws std::invalid_argument.
  Simulator(const std::string& api, absl::Time now, uint64_t seed = 1);
  Simulator(Simulator&&) noexcept;
  Simulator& operator=(Simulator&&) noexcept;
  ~Simulator();

  // Advances the world to `now`, then answers. A `now` in the past advances nothing.
  Reply Handle(const Request& request, absl::Time now);
  // Advances the world to `now`, and lends it to a test that needs the truth behind the replies.
  World& WorldAt(absl::Time now);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ampsim
