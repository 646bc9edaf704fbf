#include "sim/traffic.h"

#include <limits>

#include "absl/strings/match.h"
#include "sim/errors.h"

namespace ampsim {
namespace {

constexpr size_t kRecentRequests = 100;
constexpr size_t kRecentBodyBytes = 4096;

std::optional<Reply> FalseReply(const Json& fault) {
  Reply reply;
  const Json* body = Optional(fault, "body");
  if (BoolOr(fault, "hang", false)) {
    reply.kind = Reply::Kind::kHang;
  } else if (BoolOr(fault, "drop", false)) {
    reply.kind = Reply::Kind::kDrop;
  } else if (body != nullptr || fault.contains("status")) {
    reply.status = static_cast<int>(UnsignedOr(fault, "status", 200, 599));
    if (reply.status < 200) throw BadBody("status: expected 200 to 599");
    if (body != nullptr) reply.body = body->is_string() ? body->get<std::string>() : Dump(*body);
    reply.content_type = StringOr(fault, "content_type", body ? "application/json" : "");
    if (fault.contains("retry_after"))
      reply.headers["Retry-After"] = StringAt(fault, "retry_after");
  } else {
    return std::nullopt;
  }
  return reply;
}

}  // namespace

std::string BearerToken(const Request& request) {
  constexpr absl::string_view kScheme = "Bearer ";
  const auto header = request.headers.find("authorization");
  if (header == request.headers.end() || !absl::StartsWithIgnoreCase(header->second, kScheme)) {
    return "";
  }
  return header->second.substr(kScheme.size());
}

Fault::Fault(const Json& body)
    : method(StringOr(body, "method", "")),
      route(StringOr(body, "route", "/**")),
      token(StringOr(body, "token", "")),
      skip(UnsignedOr(body, "skip", 0)),
      remaining(UnsignedOr(body, "count", std::numeric_limits<uint64_t>::max())),
      reply(FalseReply(body)),
      apply(BoolOr(body, "apply", false)),
      delay(absl::Milliseconds(NumberOr(body, "delay_ms", 0))) {
  RejectOtherKeys(body, {"method", "route", "token", "skip", "count", "hang", "drop", "status",
                         "body", "content_type", "retry_after", "apply", "delay_ms"});
  if (!absl::StartsWith(StringOr(body, "route", "/"), "/")) {
    throw BadBody("route: expected a path that starts with /");
  }
  if (!reply && !body.contains("delay_ms")) {
    throw BadBody("a fault needs one of hang, drop, status, body and delay_ms");
  }
}

bool Fault::Matches(const Request& request, const Target& target) const {
  return (method.empty() || method == request.method) &&
         (token.empty() || token == BearerToken(request)) && route.Match(target);
}

void Traffic::Record(const std::string& route_name, const Request& request) {
  ++counts_[route_name];
  if (recent_.size() == kRecentRequests) recent_.pop_front();
  recent_.push_back(
      {request.method, request.target, request.headers, request.body.substr(0, kRecentBodyBytes)});
}

void Traffic::ForgetRequests() {
  counts_.clear();
  recent_.clear();
}

Json Traffic::RequestsJson() const {
  uint64_t total = 0;
  for (const auto& [route, count] : counts_) total += count;
  Json recent = Json::array();
  for (const Request& request : recent_) {
    recent.push_back({{"method", request.method},
                      {"target", request.target},
                      {"headers", request.headers},
                      {"body", request.body}});
  }
  return {{"total", total}, {"routes", counts_}, {"recent", std::move(recent)}};
}

const Fault* Traffic::TakeFault(const Request& request, const Target& target) {
  std::erase_if(faults_, [](const Fault& fault) { return fault.remaining == 0; });
  for (Fault& fault : faults_) {
    if (!fault.Matches(request, target)) continue;
    if (fault.skip > 0) {
      --fault.skip;
      continue;
    }
    --fault.remaining;
    return &fault;
  }
  return nullptr;
}

}  // namespace ampsim
