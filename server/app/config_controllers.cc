#include <map>

#include "absl/strings/str_cat.h"
#include "server/amp/rules/names.h"
#include "server/app/config_tables.h"
#include "server/app/values.h"
#include "server/http/url.h"

namespace ampgw::app {
namespace {

absl::Status Complaint(const absl::Status& bad_name) {
  return absl::InvalidArgumentError(absl::StrCat("has an ", bad_name.message()));
}

void ReadRoutes(Section& section, controller::InferredRoutes& routes) {
  using Routes = controller::InferredRoutes;
  const auto route = [&](const char* key, std::string Routes::*path,
                         Placeholding rule = Placeholding::kAll) {
    section.Text(key, routes.*path,
                 [&](const std::string& text) { return ParseRoute(text, Routes().*path, rule); });
  };
  route("job_status", &Routes::job_status);
  route("job_progress", &Routes::job_progress);
  route("job_events", &Routes::job_events);
  route("job_stop", &Routes::job_stop);
  route("dataset_deploy", &Routes::dataset_deploy);
  route("materialized_dataset", &Routes::materialized_dataset);
  routes.materialized_dataset_events = routes.materialized_dataset + "/events";
  route("materialized_dataset_events", &Routes::materialized_dataset_events);
  route("dataset_stats", &Routes::dataset_stats);
  route("config_map_list", &Routes::config_map_list);
  route("config_map", &Routes::config_map);
  route("config_map_write", &Routes::config_map_write, Placeholding::kAny);
  if (const auto method = section.Choice("config_map_write_method", {"PUT", "POST"})) {
    routes.config_map_write_method = *method == 0 ? "PUT" : "POST";
  }
}

// The keys that may also be defaults. A credential is not one: it belongs to one controller.
void ReadTuning(Section& section, controller::ControllerOptions& options) {
  constexpr absl::Duration kLeast = absl::Milliseconds(1);
  ReadCertificateFile(section, "ca_file", options.ca_file);
  section.Text("proxy", options.proxy, [](const std::string& text) {
    return text.empty() ? text : http::ParseProxyUrl(text);
  });
  section.Count("max_in_flight", options.max_in_flight, 1, 10'000);
  section.Count("reserved_for_writes", options.reserved_for_writes, 0, 10'000);
  section.Count("max_queued", options.max_queued, 0, 1'000'000);
  section.Duration("connect_timeout", options.connect_timeout, kLeast);
  section.Duration("read_timeout", options.read_timeout, kLeast);
  section.Duration("write_timeout", options.write_timeout, kLeast);
  section.Duration("health_timeout", options.health_timeout, kLeast);
  section.Count("read_retries", options.read_retries, 0, 10);
  section.Size("max_reply_bytes", options.max_reply_bytes, "1KiB", "1GiB");
  section.Count("max_json_depth", options.max_json_depth, 8, 256);
  section.Table("routes", [&](Section& routes) { ReadRoutes(routes, options.routes); });
}

void ReadCredential(Section& section, controller::ControllerOptions& options) {
  options.token = ReadOwnToken(section);
  section.Bool("forward_token", options.forward_token);
  if (options.forward_token && !options.token.empty()) {
    section.Fail("forward_token", "cannot be combined with token_file or token_env");
  }
}

}  // namespace

std::vector<controller::ControllerOptions> ReadControllers(Section& root) {
  controller::ControllerOptions defaults;
  root.Table("controller_defaults", [&](Section& section) { ReadTuning(section, defaults); });
  std::vector<controller::ControllerOptions> controllers;
  std::map<std::string, std::string> owners;
  root.NamedTables("controllers", [&](const std::string& name, Section& section) {
    controller::ControllerOptions& options = controllers.emplace_back(defaults);
    options.name = name;
    if (const absl::Status named = amp::CheckControllerName(name); !named.ok()) {
      section.Fail("", Complaint(named).message());
    }
    bool tried = false;
    section.Texts("url", options.urls, [&](const std::string& text) {
      tried = true;
      return http::ParseBaseUrl(text);
    });
    if (!tried) section.Fail("url", R"(is required, such as "http://host:1610")");
    section.Texts("namespaces", options.namespaces,
                  [&](const std::string& ns) -> absl::StatusOr<std::string> {
                    const absl::Status valid = amp::CheckNamespace(ns);
                    if (!valid.ok()) return Complaint(valid);
                    const std::string& owner = owners.try_emplace(ns, name).first->second;
                    if (owner == name) return ns;
                    return absl::InvalidArgumentError(
                        absl::StrCat("has \"", ns, "\", which controller \"", owner, "\" has too"));
                  });
    ReadCredential(section, options);
    ReadTuning(section, options);
    if (options.reserved_for_writes >= options.max_in_flight) {
      section.Fail("max_in_flight", absl::StrCat("must be more than reserved_for_writes, which is ",
                                                 options.reserved_for_writes));
    }
  });
  return controllers;
}

}  // namespace ampgw::app
