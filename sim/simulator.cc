#include "sim/simulator.h"

#include <stdexcept>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "sim/access.h"
#include "sim/clockwork.h"
#include "sim/controls.h"
#include "sim/path.h"
#include "sim/route.h"
#include "sim/traffic.h"
#include "sim/world.h"

namespace ampsim {
namespace {

struct MountedRoute {
  Route route;
  PathPattern pattern;
  std::string name;
};

// By the first segment of the path.
std::map<std::string, std::vector<MountedRoute>> MountRoutes() {
  std::map<std::string, std::vector<MountedRoute>> mounted;
  for (const auto& group :
       {JobRoutes, ProgressRoutes, ScheduleRoutes, DeploymentRoutes, DatasetRoutes, LineageRoutes,
        ManifestRoutes, RevisionRoutes, RestoreRoutes, InstallationRoutes, ConfigMapRoutes}) {
    for (const Route& route : group()) {
      mounted[Target(route.pattern).segments[1]].push_back(
          {route, PathPattern(route.pattern), absl::StrCat(route.method, " ", route.pattern)});
    }
  }
  return mounted;
}

struct RouteMatch {
  const MountedRoute* mounted = nullptr;
  Parameters path;
  bool path_is_known = false;  // For some method.
};

RouteMatch FindRoute(const std::string& method, const Target& target, const Features& features) {
  static const auto kRoutes = MountRoutes();
  RouteMatch match;
  if (target.segments.size() < 2 || !kRoutes.contains(target.segments[1])) return match;
  for (const MountedRoute& mounted : kRoutes.at(target.segments[1])) {
    if (mounted.route.needs != nullptr && !(features.*mounted.route.needs)) continue;
    std::optional<Parameters> path = mounted.pattern.Match(target);
    if (!path) continue;
    if (method == mounted.route.method) return {&mounted, std::move(*path), true};
    match.path_is_known = true;
  }
  return match;
}

Reply BadBodyReply(const Route& route, const BadBody& error) {
  if (route.body_error != nullptr) {
    return ErrorReply(
        {400, route.body_error, absl::StrCat("invalid request body: ", error.what())});
  }
  return TextReply(error.what(), error.plain_status);
}

Reply Serve(World& world, const Request& request, const Target& target, const RouteMatch& match) {
  if (request.method == "OPTIONS") return EmptyReply(200);
  try {
    Authorize(world, request, match.path);
    if (match.mounted == nullptr) return EmptyReply(match.path_is_known ? 405 : 404);
    Call call = {world, request, match.mounted->route, match.path, target.query};
    return call.route.handler(call);
  } catch (const ApiError& error) {
    if (error.status == 401 && world.settings.features.hosted)
      return TextReply("Unauthorized", 401);
    return ErrorReply(error);
  } catch (const BadBody& error) {
    return BadBodyReply(match.mounted->route, error);
  } catch (const Panic&) {
    Reply reply;
    reply.kind = Reply::Kind::kDrop;
    return reply;
  }
}

Settings InitialSettings(const std::string& api, absl::Time now) {
  const std::optional<Features> features = FeaturesOfRelease(api);
  if (!features) throw std::invalid_argument("amp-sim knows no API '" + api + "'");
  Settings settings;
  settings.api = api;
  settings.features = *features;
  settings.chain.known_at = now;
  return settings;
}

}  // namespace

class Simulator::Impl {
 public:
  Impl(const std::string& api, absl::Time now, uint64_t seed)
      : world_(InitialSettings(api, now), now, seed) {
    world_.StartWorker(kFirstWorker);
  }

  Reply Handle(const Request& request, absl::Time now) {
    Advance(world_, now);
    if (request.method != "GET") world_.idle = false;
    const Target target(request.target);
    if (absl::StartsWith(request.target, "/_sim/")) {
      return HandleControl(world_, traffic_, request, target);
    }
    const RouteMatch match = FindRoute(request.method, target, world_.settings.features);
    traffic_.Record(match.mounted != nullptr ? match.mounted->name : "unmatched", request);
    const Fault* fault = traffic_.TakeFault(request, target);
    if (fault == nullptr) {
      Reply reply = Serve(world_, request, target, match);
      if (world_.settings.database_down && reply.status == 500) {
        reply.delay = absl::Seconds(world_.settings.database_timeout_seconds);
      }
      return reply;
    }

    if (fault->reply && fault->apply) Serve(world_, request, target, match);
    Reply reply = fault->reply ? *fault->reply : Serve(world_, request, target, match);
    reply.delay = fault->delay;
    return reply;
  }

  World& WorldAt(absl::Time now) {
    Advance(world_, now);
    return world_;
  }

 private:
  World world_;
  Traffic traffic_;
};

Simulator::Simulator(const std::string& api, absl::Time now, uint64_t seed)
    : impl_(std::make_unique<Impl>(api, now, seed)) {}
Simulator::Simulator(Simulator&&) noexcept = default;
Simulator& Simulator::operator=(Simulator&&) noexcept = default;
Simulator::~Simulator() = default;

Reply Simulator::Handle(const Request& request, absl::Time now) {
  Reply reply = impl_->Handle(request, now);
  reply.headers.emplace("Date", absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", now + reply.delay,
                                                 absl::UTCTimeZone()));
  return reply;
}

World& Simulator::WorldAt(absl::Time now) { return impl_->WorldAt(now); }

}  // namespace ampsim
