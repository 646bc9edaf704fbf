// The span of one call, by OpenTelemetry's conventions for gRPC.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/services/exchange.h"
#include "server/services/method.h"
#include "server/trace/tracer.h"

namespace ampgw::services {

// Gives the exchange's call its span, if it is traced. A call that a handler makes is part of that
// handler's trace, or of none.
void StartCallSpan(trace::Tracer& tracer, const Method& method, Exchange& exchange);
// `controller` is empty unless the call was routed to one.
void EndCallSpan(const Call& call, absl::string_view controller, const absl::Status& status);

// For log lines: the id of the call's trace, recorded or not. Empty if it has none.
std::string TraceIdOf(const Call& call, const call::TraceHeaders& headers);

}  // namespace ampgw::services
