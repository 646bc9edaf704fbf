#include "tests/clients/cpp/lookups.h"

#include <curl/curl.h>

#include <cstdlib>
#include <ctime>
#include <memory>

#include "absl/strings/str_cat.h"
#include "client/lib/retry.h"
#include "rapidjson/document.h"

namespace amp::gateway {
namespace {

template <typename LookUp>
std::string TimeCycles(const std::vector<std::string>& keys, absl::Duration time, LookUp look_up) {
  const std::clock_t start = std::clock();
  size_t lookups = 0;
  for (const internal::Stopwatch watch; watch.elapsed() < time; lookups += keys.size()) {
    for (const std::string& key : keys) {
      if (!look_up(key)) std::abort();
    }
  }
  return absl::StrCat(R"({"lookups": )", lookups, R"(, "cpu_seconds": )",
                      static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC, "}");
}

size_t Collect(char* bytes, size_t, size_t count, void* body) {
  static_cast<std::string*>(body)->append(bytes, count);
  return count;
}

bool Get(CURL* curl, const std::string& url) {
  std::string body;
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  return curl_easy_perform(curl) == CURLE_OK &&
         !rapidjson::Document().Parse(body.c_str()).HasParseError();
}

}  // namespace

std::string TimeLookups(const Catalog& catalog, const std::vector<std::string>& references,
                        const std::vector<std::string>& urls, absl::Duration each) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
  const std::string local =
      TimeCycles(references, each, [&](const auto& text) { return catalog.Resolve(text).ok(); });
  const std::string http =
      TimeCycles(urls, each, [&](const auto& url) { return Get(curl.get(), url); });
  return absl::StrCat(R"({"catalog": )", local, R"(, "http": )", http, "}");
}

}  // namespace amp::gateway
