#include "client/cli/ui/site.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <array>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/ui/page_files.h"
#include "server/http/address.h"

namespace ampgw::cli::ui {
namespace {

Response Reply(int status, const std::string& type, std::string body) {
  return {status,
          {{"Content-Type", type + "; charset=utf-8"},
           {"Content-Security-Policy",
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
            "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
            "require-trusted-types-for 'script'; trusted-types 'none'"},
           {"Cache-Control", "no-store"},
           {"Cross-Origin-Opener-Policy", "same-origin"},
           {"Cross-Origin-Resource-Policy", "same-origin"},
           {"Referrer-Policy", "no-referrer"},
           {"X-Content-Type-Options", "nosniff"}},
          std::move(body)};
}

Response Refusal(int status, absl::string_view why) {
  return Reply(status, "text/plain", absl::StrCat(why, "\n"));
}

Response JsonReply(std::string body) { return Reply(200, "application/json", std::move(body)); }

std::string HeaderOf(const Request& request, const std::string& name,
                     const std::string& otherwise = "") {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? otherwise : found->second;
}

// Any other name may be one that another site has pointed at this machine. The port may be a
// tunnel's.
bool IsLoopbackHost(const std::string& host) {
  auto address = http::ParseAddress(host);
  if (!address.ok()) address = http::ParseAddress(host + ":80");
  return address.ok() && address->IsLoopback();
}

Response FileReply(const std::string& path) {
  static const std::map<std::string, std::string> kTypes = {{"css", "text/css"},
                                                            {"html", "text/html"},
                                                            {"js", "text/javascript"},
                                                            {"svg", "image/svg+xml"}};
  const auto file = PageFiles().find(path == "/" ? "index.html" : path.substr(1));
  if (file == PageFiles().end()) return Refusal(404, "there is no such page");
  return Reply(200, kTypes.at(file->first.substr(file->first.rfind('.') + 1)),
               std::string(file->second));
}

Response DataReply(const Site& site, const std::string& path, const std::string& query,
                   absl::Time now) {
  evkeyvalq parameters{};
  const absl::Cleanup clear = [&parameters] { evhttp_clear_headers(&parameters); };
  if (evhttp_parse_query_str(query.c_str(), &parameters) != 0)
    return Refusal(400, "the query is malformed");
  const auto parameter = [&parameters](const char* name, const char* otherwise) -> std::string {
    const char* value = evhttp_find_header(&parameters, name);
    return value == nullptr ? otherwise : value;
  };
  int64_t since = 0;
  if (!absl::SimpleAtoi(parameter("since", "0"), &since) || since < 0)
    return Refusal(400, "since must be a whole number");

  if (path == "/api/changes") {
    site.on_page();
    return JsonReply(site.records.ChangesSince(since, now));
  }
  if (path == "/api/check") {
    site.on_check();
    return JsonReply("null");
  }
  if (path != "/api/read") return Refusal(404, "there is no such page");
  auto outcome = site.reads.Get(parameter("rpc", ""), parameter("request", "{}"),
                                absl::FromUnixMillis(since), now);
  return outcome.ok() ? JsonReply(*std::move(outcome)) : Refusal(400, outcome.status().message());
}

}  // namespace

Response Site::Answer(const Request& request, absl::Time now) const {
  const std::string host = HeaderOf(request, "host");
  if (!IsLoopbackHost(host))
    return Refusal(403, "the console answers only to localhost and loopback addresses");
  const std::pair<std::string, std::string> target =
      absl::StrSplit(request.target, absl::MaxSplits('?', 1));
  const auto& [path, query] = target;
  if (!path.starts_with('/')) return Refusal(400, "the target must be a path");

  const bool is_data = path.starts_with("/api/");
  const std::string origin = "http://" + host;
  // A link from elsewhere may open the page, but only the page may ask for data.
  if (HeaderOf(request, "origin", origin) != origin ||
      (is_data && HeaderOf(request, "sec-fetch-site", "same-origin") != "same-origin")) {
    return Refusal(403, "the console answers only its own page");
  }
  if (!is_data) return FileReply(path);

  const std::string given = HeaderOf(request, "authorization");
  const std::string wanted = "Bearer " + secret;
  if (given.size() != wanted.size() ||
      CRYPTO_memcmp(given.data(), wanted.data(), given.size()) != 0)
    return Refusal(401, "this needs the secret of the address that `ampgw ui` printed");
  return DataReply(*this, path, query, now);
}

absl::StatusOr<std::string> NewSecret() {
  std::array<unsigned char, 32> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1)
    return absl::InternalError("cannot get random bytes for the console's secret");
  return absl::BytesToHexString(std::string(bytes.begin(), bytes.end()));
}

}  // namespace ampgw::cli::ui
