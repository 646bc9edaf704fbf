#include "server/controller/request_span.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/trace/tracer.h"

namespace ampgw::controller {

std::shared_ptr<trace::Span> StartRequestSpan(const Call& call, absl::string_view controller,
                                              const Request& request, absl::string_view url,
                                              absl::Duration queued) {
  if (call.span == nullptr) return nullptr;
  const size_t host_start = url.find("//") + 2;
  const absl::string_view origin = url.substr(0, url.find('/', host_start));
  absl::string_view host = origin.substr(host_start);
  int port = absl::StartsWith(url, "https") ? 443 : 80;
  const size_t colon = host.rfind(':');
  if (int given = 0; colon != host.npos && absl::SimpleAtoi(host.substr(colon + 1), &given)) {
    port = given;
    host = host.substr(0, colon);
  }

  std::shared_ptr<trace::Span> span =
      call.span->StartChild(trace::SpanKind::kClient, request.route);
  span->Set("http.request.method", request.method);
  // Some hosts keep a key in the URL's path.
  span->Set("url.full", absl::StrCat(origin, origin == url ? "" : "/REDACTED", request.target));
  span->Set("url.template", absl::string_view(request.route).substr(request.method.size() + 1));
  span->Set("server.address", absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  span->Set("server.port", port);
  span->Set("ampgw.controller", controller);
  span->AddQueueTime(queued);
  return span;
}

void EndRequestSpan(trace::Span* span, const http::Reply* reply) {
  using enum http::Reply::Outcome;
  if (span == nullptr) return;
  if (reply == nullptr) {
    span->Fail("cancelled");
  } else if (reply->outcome == kAnswered) {
    span->Set("http.response.status_code", reply->status);
    if (reply->status >= 400) span->Fail(absl::StrCat(reply->status));
  } else {
    span->Fail(reply->outcome == kNotSent    ? "not_sent"
               : reply->outcome == kTimedOut ? "timeout"
               : reply->outcome == kTooLarge ? "reply_too_large"
                                             : "no_reply");
  }
  span->End();
}

}  // namespace ampgw::controller
