// The gateway's own RPCs, as a project calls them. Every write goes through one, so that it passes
// that RPC's rights, guards and audit.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "google/protobuf/message.h"
#include "server/amp/upstream.h"
#include "server/call/reasons.h"
#include "server/operations/impact.h"

namespace ampgw::project {

// Runs the unary RPC that takes `request`, and gives its serialised response.
using Invoke = std::function<Task<std::string>(Call, const google::protobuf::Message& request)>;

// One controller as one call sees it, and the RPCs on it. Cheap to copy; `invoke` must outlive it.
struct Rpcs {
  template <typename Response, typename Request>
  Task<Response> Run(Request request) const {
    if constexpr (requires { request.mutable_job(); }) {
      request.mutable_job()->set_controller(upstream.name());
    } else {
      request.set_controller(upstream.name());
    }
    Response response;
    response.ParseFromString(co_await Try(RunRaw(request)));
    co_return response;
  }
  // WOULD_BREAK, with `way_out` at its end, if `protect_readers` would refuse this write. For a
  // write that comes after others, which would else be left half done.
  template <typename Response, typename Request>
  Task<void> CheckReaders(Request request, std::string way_out) const {
    if (!protect_readers) co_return absl::OkStatus();
    request.set_validate_only(true);
    const Response response = co_await Try(Run<Response>(std::move(request)));
    if (!response.impact().needs_force()) co_return absl::OkStatus();
    co_return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kWouldBreak,
                             absl::StrCat("protect_readers is set. ",
                                          operations::Objection(response.impact()), " ", way_out));
  }
  // An apply makes many calls, so it waits when it is told to slow down.
  Task<std::string> RunRaw(const google::protobuf::Message& request) const;

  amp::Upstream upstream;
  const Invoke& invoke;
  bool protect_readers = false;
};

}  // namespace ampgw::project
