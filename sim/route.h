#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/errors.h"
#include "sim/json.h"
#include "sim/simulator.h"
#include "sim/world.h"

namespace ampsim {

struct Call;

// One route of the Admin API. Its handler may throw whatever errors.h declares.
struct Route {
  const char* method;
  const char* pattern;
  Reply (*handler)(Call&);
  const char* database_error = nullptr;  // The code of its 500 while the database is down.
  const char* body_error = nullptr;      // The code of its 400 for BadBody; null: plain text.
  bool Features::*needs = nullptr;
};

// Each routes_*.cc file provides one of these.
std::vector<Route> DatasetRoutes();
std::vector<Route> LineageRoutes();
std::vector<Route> ManifestRoutes();
std::vector<Route> ScheduleRoutes();
std::vector<Route> DeploymentRoutes();
std::vector<Route> JobRoutes();
std::vector<Route> ProgressRoutes();
std::vector<Route> RevisionRoutes();
std::vector<Route> RestoreRoutes();
std::vector<Route> InstallationRoutes();
std::vector<Route> ConfigMapRoutes();

// A request on its way through a handler.
struct Call {
  const Features& features() const { return world.settings.features; }
  // Throws the route's 500 while the database is down, so handlers validate first, as Amp's do.
  Database& db() const;

  // The body, which must be JSON, labelled so, and no larger than Amp's limit.
  Json Body() const;
  void CheckBodySize() const;
  // A positive id from the path, or else a 400 with `code`.
  int64_t PathId(const char* code) const;
  // The path's parameter `key` if it is `valid`, or else a 400 with `code`.
  const std::string& PathName(const char* key, bool (*valid)(const std::string&),
                              const char* code) const;
  // The revision is empty if the path has none.
  Reference PathDataset() const;
  // Nothing when absent, and a 400 when it is not an integer of at least `min`.
  std::optional<int64_t> QueryInteger(const char* key, int64_t min = 0) const;
  std::string QueryOr(const char* key, const std::string& fallback) const;

  // The manifest that `reference` names, or else a 404.
  std::shared_ptr<const Manifest> Resolve(const Reference& reference) const;
  // The same for handlers that go on to build the dataset, which some manifests make panic.
  std::shared_ptr<const Manifest> Load(const Reference& reference) const;
  // The job that the path names, or else a 400 or 404.
  Job& PathJob() const;

  World& world;
  const Request& request;
  const Route& route;
  std::map<std::string, std::string> path;
  std::map<std::string, std::string> query;
};

// The same dataset, named by the manifest's hash.
Reference Pinned(Reference reference, const Manifest& manifest);
// Throws a 404 unless this release gives the manifest that table.
void RequireTable(const Call& call, const Manifest& manifest, const std::string& table);
ApiError BadQuery(const std::string& cause);

Reply EmptyReply(int status);
Reply JsonReply(const Json& body, int status = 200);
Reply JsonTextReply(std::string body, int status = 200);
Reply TextReply(std::string body, int status);
Reply ErrorReply(const ApiError& error);

}  // namespace ampsim
