#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "sim/simulator.h"

namespace ampsim {

using Json = nlohmann::json;

// A Simulator with a clock that moves only in Wait.
class TestAmp {
 public:
  explicit TestAmp(const std::string& api) : simulator_(api, now_) {}

  void Wait(absl::Duration duration) { now_ += duration; }

  Reply Send(const Request& request) { return simulator_.Handle(request, now_); }
  Reply Send(const std::string& method, const std::string& target, const std::string& body = "") {
    return Send({method, target, {{"content-type", "application/json"}}, body});
  }

  // The body of a reply that must be a success; null if it is empty.
  Json Ok(const std::string& method, const std::string& target, const std::string& body = "") {
    const Reply reply = Send(method, target, body);
    EXPECT_TRUE(reply.kind == Reply::Kind::kAnswer && reply.status / 100 == 2)
        << method << " " << target << ": " << reply.status << " " << reply.body;
    return reply.body.empty() ? Json() : Json::parse(reply.body);
  }
  Json Get(const std::string& target) { return Ok("GET", target); }
  Json Post(const std::string& target, const std::string& body = "") {
    return Ok("POST", target, body);
  }
  void Set(const std::string& settings) { Ok("PUT", "/_sim/settings", settings); }

 private:
  absl::Time now_ = absl::FromUnixSeconds(1'800'000'000);
  Simulator simulator_;
};

}  // namespace ampsim
