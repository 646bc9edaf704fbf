// The client span of one request to Amp, by OpenTelemetry's conventions for HTTP.
#pragma once

#include <memory>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "server/call/call.h"
#include "server/controller/request.h"
#include "server/http/transport.h"

namespace ampgw::controller {

// Null unless the call is traced. `url` is one of the controller's.
std::shared_ptr<trace::Span> StartRequestSpan(const Call& call, absl::string_view controller,
                                              const Request& request, absl::string_view url,
                                              absl::Duration queued);
// `reply` is null if the gateway stopped waiting. Does nothing without a span.
void EndRequestSpan(trace::Span* span, const http::Reply* reply);

}  // namespace ampgw::controller
