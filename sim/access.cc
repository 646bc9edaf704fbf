#include "sim/access.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "sim/errors.h"
#include "sim/traffic.h"

namespace ampsim {
namespace {

bool Includes(const std::vector<std::string>& texts, const std::string& text) {
  return std::find(texts.begin(), texts.end(), text) != texts.end();
}

// Amp's docs give only the two 404s. The rest is the strictest reading: whatever does not belong to
// one of the token's namespaces is refused.
void CheckScope(const World& world, const Request& request, const Parameters& path,
                const std::vector<std::string>& namespaces) {
  const ApiError hidden(404, "NAMESPACE_NOT_FOUND", "no such namespace");
  if (request.target == "/schema") return;
  if (path.contains("namespace")) {
    if (Includes(namespaces, path.at("namespace"))) return;
    if (absl::EndsWith(request.target, "/versions")) throw ApiError(hidden);
  } else if (request.method == "POST" && request.target == "/datasets") {
    const Json body = Json::parse(request.body, nullptr, /*allow_exceptions=*/false);
    // The route itself refuses a bad body.
    if (!body.contains("namespace") || !body["namespace"].is_string()) return;
    if (Includes(namespaces, body["namespace"].get<std::string>())) return;
    throw ApiError(hidden);
  } else if (absl::StartsWith(request.target, "/jobs/") && path.contains("id")) {
    int64_t id = 0;
    const Job* job = absl::SimpleAtoi(path.at("id"), &id) ? world.db.jobs.Find(id) : nullptr;
    if (job == nullptr || Includes(namespaces, job->spec.dataset.ns)) return;
  }
  throw ApiError(403, "FORBIDDEN", "this token is limited to its namespaces");
}

}  // namespace

void Authorize(const World& world, const Request& request, const Parameters& path) {
  const Settings& settings = world.settings;
  if (request.target == "/healthz") return;
  const std::string token = BearerToken(request);
  if (settings.scoped_tokens.contains(token)) {
    return CheckScope(world, request, path, settings.scoped_tokens.at(token));
  }
  if (!settings.tokens || Includes(*settings.tokens, token)) return;
  if (!Includes(settings.read_only_tokens, token)) {
    throw ApiError(401, "UNAUTHORIZED", "missing or invalid bearer token");
  }
  if (request.method != "GET" && request.target != "/schema") {
    throw ApiError(403, "FORBIDDEN", "this token has no write access");
  }
}

}  // namespace ampsim
