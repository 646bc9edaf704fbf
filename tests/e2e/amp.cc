#include "tests/e2e/amp.h"

#include <curl/curl.h>

#include <cstdlib>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace e2e {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

size_t Discard(char*, size_t size, size_t count, void*) { return size * count; }

}  // namespace

bool AmpIsLive() { return !Variable("AMP_ADMIN_URL").empty(); }

Amp Amp::Simulated(const std::string& release) {
  Amp amp;
  amp.simulator_ = std::make_unique<Process>(
      "amp-sim",
      std::vector<std::string>{"--api", ampgw::test::ReleaseOf(release), "--head", "30"});
  amp.url_ = "http://" + amp.simulator_->address();
  amp.release_ = release;
  amp.network_ = "anvil";
  amp.Send("PUT", "/_sim/settings", ampgw::test::SettingsOf(release));
  amp.Send("PUT", "/_sim/settings", R"({"require_provider": true})");
  amp.Send("POST", "/providers", R"({"name": "anvil", "kind": "evm-rpc", "network": "anvil"})");
  return amp;
}

Amp Amp::Live() {
  Amp amp;
  amp.url_ = std::string(absl::StripSuffix(Variable("AMP_ADMIN_URL"), "/"));
  amp.network_ = Variable("AMP_TEST_NETWORK");
  if (amp.network_.empty()) {
    throw std::runtime_error("set AMP_TEST_NETWORK to the network of an EVM provider at " +
                             amp.url_);
  }
  amp.Send("GET", "/workers");
  // Both requests are invalid on purpose: only a release that has the route says so.
  const bool has_lineage = amp.StatusOf("GET", "/datasets/_/x/versions/x/lineage", "") == 400;
  const bool creates_jobs = amp.StatusOf("POST", "/jobs", "{}") == 400;
  amp.release_ = has_lineage ? kNovember : creates_jobs ? kApril : kMarch;
  return amp;
}

void Amp::Send(const std::string& method, const std::string& path, const std::string& json) const {
  if (const long status = StatusOf(method, path, json); status / 100 != 2) {
    throw std::runtime_error(absl::StrCat(method, " ", url_, path, ": HTTP ", status));
  }
}

long Amp::StatusOf(const std::string& method, const std::string& path,
                   const std::string& json) const {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  curl_easy_setopt(curl.get(), CURLOPT_URL, (url_ + path).c_str());
  curl_easy_setopt(curl.get(), CURLOPT_CUSTOMREQUEST, method.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, absl::ToInt64Seconds(kPatience));
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, Discard);
  if (!json.empty()) curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, json.c_str());
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) {
    throw std::runtime_error(absl::StrCat(method, " ", url_, path, ": ", curl_easy_strerror(code)));
  }
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  return status;
}

}  // namespace e2e
