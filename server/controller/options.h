// How to reach one controller.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/json/document.h"

namespace ampgw::controller {

// Routes that differ between Amp's releases, or are inferred, so an operator may correct them. Each
// starts with `/` and may use the placeholders that its default has.
struct InferredRoutes {
  bool operator==(const InferredRoutes&) const = default;

  std::string job_status = "/jobs/{id}/status";
  std::string job_progress = "/jobs/{id}/progress";
  // One event is below it.
  std::string job_events = "/jobs/{id}/events";
  std::string job_stop = "/jobs/{id}/stop";
  std::string dataset_deploy = "/datasets/{namespace}/{name}/versions/{revision}/deploy";
  // For GET, POST and DELETE.
  std::string materialized_dataset =
      "/materialized-datasets/{namespace}/{name}/versions/{revision}";
  std::string materialized_dataset_events =
      "/materialized-datasets/{namespace}/{name}/versions/{revision}/events";
  std::string dataset_stats = "/datasets/{namespace}/{name}/versions/{revision}/stats";
  std::string config_map_list = "/configmaps/{namespace}";
  // For GET and DELETE.
  std::string config_map = "/configmaps/{namespace}/{name}";
  std::string config_map_write = "/configmaps/{namespace}/{name}";
  // PUT or POST.
  std::string config_map_write_method = "PUT";
};

// Already validated: the `app` module checks what people write.
struct ControllerOptions {
  bool operator==(const ControllerOptions&) const = default;

  std::string name;
  // Replicas on one database, at least one: `http[s]://host[:port][/prefix]`, with no final slash.
  // One is used until it is down.
  std::vector<std::string> urls;
  // The namespaces whose datasets are routed here.
  std::vector<std::string> namespaces = {};

  // The gateway's own bearer token, or empty.
  std::string token = {};
  // Send each caller's own token instead.
  bool forward_token = false;
  std::string ca_file = {};
  std::string proxy = {};

  // Requests in flight, of which `reserved_for_writes` (fewer) are never taken by reads and polls.
  int max_in_flight = 32;
  int reserved_for_writes = 4;
  // Requests that wait for a place: this many reads, and as many writes.
  int max_queued = 4096;

  absl::Duration connect_timeout = absl::Seconds(3);
  absl::Duration read_timeout = absl::Seconds(30);
  // Long, since Amp does a restore before it replies.
  absl::Duration write_timeout = absl::Minutes(5);
  // For the `GET /workers` that says whether the controller is down.
  absl::Duration health_timeout = absl::Seconds(3);
  // Further attempts at a read that a controller which is up has failed.
  int read_retries = 2;

  size_t max_reply_bytes = size_t{64} << 20;
  // For Amp's replies, and for the documents that callers send it.
  int max_json_depth = json::kDefaultMaxDepth;

  InferredRoutes routes = {};
};

}  // namespace ampgw::controller
