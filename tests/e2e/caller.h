// Calls and matchers that are written in protobuf's text format.
#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/substitute.h"
#include "amp/gateway/client.h"

namespace e2e {

namespace v1 = amp::gateway::v1;
using amp::gateway::ResponseTo;
using google::protobuf::Message;
using enum absl::StatusCode;

// Matches an error by its code, its ErrorInfo's reason, and a part of its message.
testing::Matcher<absl::Status> Fails(absl::StatusCode code, const std::string& reason,
                                     const std::string& text = "");

// Ends the test, by throwing, unless `status` is OK.
void Require(const absl::Status& status, const Message& request);

// In each `text`, `$ns` is the caller's namespace, and `$0` to `$9` are the further arguments.
class Caller {
 public:
  // Takes a namespace that no other caller has had.
  Caller();

  void Connect(std::shared_ptr<amp::gateway::Transport> transport);
  const amp::gateway::Client& client() const { return *client_; }
  const std::string& ns() const { return ns_; }

  template <typename... Args>
  std::string Text(const std::string& text, const Args&... args) const {
    return absl::Substitute(WithNamespace(text), args...);
  }

  template <typename Request, typename... Args>
  Request Make(const std::string& text, const Args&... args) const {
    Request request;
    Parse(Text(text, args...), request);
    return request;
  }

  // A call that must succeed.
  template <typename Request, typename... Args>
  ResponseTo<Request> Ok(const std::string& text = "", const Args&... args) const {
    const auto request = Make<Request>(text, args...);
    ResponseTo<Request> response;
    Require(client().CallDynamic(request, response, Patient()), request);
    return response;
  }

  // A call that is expected to fail.
  template <typename Request, typename... Args>
  absl::Status Try(const std::string& text = "", const Args&... args) const {
    ResponseTo<Request> response;
    return client().CallDynamic(Make<Request>(text, args...), response, Patient());
  }

  // Every page of a list.
  template <typename Request, typename... Args>
  ResponseTo<Request> All(const std::string& text = "", const Args&... args) const {
    const auto request = Make<Request>(text, args...);
    ResponseTo<Request> response;
    Require(client().ListAllDynamic(request, response, Patient()), request);
    return response;
  }

  // Matches a message that has the fields in `text`; a repeated one must have just those items.
  // As on the wire, `false`, 0 and "" are not there unless the field is optional: check them apart.
  template <typename... Args>
  testing::Matcher<const Message&> Has(const std::string& text, const Args&... args) const {
    return HasFields(Text(text, args...));
  }

  static amp::gateway::CallOptions Patient();

 private:
  static void Parse(const std::string& text, Message& message);
  static testing::Matcher<const Message&> HasFields(const std::string& text);
  std::string WithNamespace(const std::string& text) const;

  std::string ns_;
  std::unique_ptr<amp::gateway::Client> client_;
};

}  // namespace e2e
