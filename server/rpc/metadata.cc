#include "server/rpc/metadata.h"

#include <grpcpp/server_context.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/call/error.h"
#include "server/rpc/encoding.h"

namespace ampgw::rpc {
namespace {

constexpr size_t kMaxRequestIdBytes = 200;
constexpr absl::string_view kBearer = "Bearer ";

bool IsOneWord(absl::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), absl::ascii_isgraph);
}

absl::Status ReadCacheControl(absl::string_view directives, Call& call) {
  const std::string lower = absl::AsciiStrToLower(directives);
  for (absl::string_view directive : absl::StrSplit(lower, ',')) {
    directive = absl::StripAsciiWhitespace(directive);
    call.fresh |= directive == "no-cache";
    if (!absl::ConsumePrefix(&directive, "max-age=")) continue;
    // With whole seconds alone, a client whose catalog changes each second could use no entry.
    double seconds = 0;
    if (!absl::SimpleAtod(directive, &seconds) || !(seconds >= 0)) {
      return call::InvalidRequest("the max-age of cache-control must be a number of seconds");
    }
    call.max_age = std::min(call.max_age, absl::Seconds(seconds));
  }
  return absl::OkStatus();
}

absl::Status AddAmpToken(call::Origin& origin, absl::string_view controller,
                         absl::string_view token) {
  token = absl::StripAsciiWhitespace(token);
  if (absl::StartsWithIgnoreCase(token, kBearer)) token.remove_prefix(kBearer.size());
  if (IsOneWord(token) && origin.amp_tokens.try_emplace(controller, token).second) {
    return absl::OkStatus();
  }
  return call::InvalidRequest("the metadata " +
                              call::Quoted(absl::StrCat("amp-token-", controller)) +
                              " must be sent once, and hold one token of visible ASCII");
}

}  // namespace

auth::Credentials CredentialsOf(const grpc::ServerContext& context) {
  auth::Credentials credentials;
  auto [at, end] = context.client_metadata().equal_range("authorization");
  for (; at != end; ++at) credentials.authorizations.push_back(View(at->second));
  credentials.certificate_names = [&context] {
    std::vector<std::string> names;
    if (const auto peer = context.auth_context()) {
      for (const grpc::string_ref& name : peer->GetPeerIdentity()) names.emplace_back(View(name));
    }
    return names;
  };
  return credentials;
}

call::TraceHeaders TraceHeadersOf(const grpc::ServerContext& context) {
  call::TraceHeaders received;
  for (const auto& [key, value] : context.client_metadata()) received.Add(View(key), View(value));
  return received == call::TraceHeaders() ? received : call::Checked(received);
}

absl::Status ReadMetadata(const grpc::ServerContext& context, Call& call) {
  // Most calls add nothing, and share their caller's origin.
  std::shared_ptr<call::Origin> copy;
  const auto own = [&]() -> call::Origin& {
    if (copy == nullptr) call.origin = copy = std::make_shared<call::Origin>(*call.origin);
    return *copy;
  };
  if (call::TraceHeaders headers = TraceHeadersOf(context); headers != call::TraceHeaders()) {
    own().trace_headers = std::move(headers);
  }
  for (const auto& entry : context.client_metadata()) {
    absl::string_view key = View(entry.first);
    const absl::string_view value = View(entry.second);
    if (key == "cache-control") {
      if (absl::Status read = ReadCacheControl(value, call); !read.ok()) return read;
    } else if (key == "x-request-id") {
      if (IsOneWord(value) && value.size() <= kMaxRequestIdBytes) {
        own().request_id = std::string(value);
      }
    } else if (absl::ConsumePrefix(&key, "amp-token-")) {
      if (absl::Status added = AddAmpToken(own(), key, value); !added.ok()) return added;
    }
  }
  return absl::OkStatus();
}

}  // namespace ampgw::rpc
