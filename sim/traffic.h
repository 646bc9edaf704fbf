#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/json.h"
#include "sim/path.h"
#include "sim/simulator.h"

// What happens to requests on their way to Amp: they are counted, and may meet a fault.
namespace ampsim {

// The request's bearer token, or empty.
std::string BearerToken(const Request& request);

struct Fault {
  // Reads the body of POST /_sim/faults, or throws BadBody.
  explicit Fault(const Json& body);

  bool Matches(const Request& request, const Target& target) const;

  std::string method;  // Empty for any.
  PathPattern route;
  std::string token;  // Empty for any.
  uint64_t skip;
  uint64_t remaining;
  std::optional<Reply> reply;  // Unset: the true one.
  bool apply;                  // The request takes effect even if `reply` is set.
  absl::Duration delay;
};

class Traffic {
 public:
  void Record(const std::string& route_name, const Request& request);
  void ForgetRequests();
  Json RequestsJson() const;

  void AddFault(Fault fault) { faults_.push_back(std::move(fault)); }
  void ClearFaults() { faults_.clear(); }
  // Uses up one turn of the oldest fault that is due for this request; null if there is none.
  const Fault* TakeFault(const Request& request, const Target& target);

 private:
  std::vector<Fault> faults_;
  std::map<std::string, uint64_t> counts_;
  std::deque<Request> recent_;
};

}  // namespace ampsim
