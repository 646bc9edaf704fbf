#include "client/lib/datasets_position.h"

namespace amp::gateway::internal {

DatasetsPosition::DatasetsPosition(v1::WatchDatasetsRequest request)
    : request_(std::move(request)) {
  for (const v1::KnownDatasets& known : request_.known()) {
    Controller& held = controllers_[known.controller()];
    held.ever_caught_up = true;
    for (const v1::DatasetState& state : known.datasets())
      held.datasets[{state.namespace_(), state.name()}] = state;
  }
}

v1::WatchDatasetsResponse DatasetsPosition::Advance(v1::WatchDatasetsResponse response) {
  for (v1::DatasetChange& change : *response.mutable_changes()) {
    const v1::DatasetState& state = change.dataset();
    Controller& held = controllers_[state.controller()];
    const std::pair name(state.namespace_(), state.name());
    // To the gateway, the rest of a snapshot that was cut looks like new datasets.
    if (held.datasets.erase(name) == 0 && !held.ever_caught_up) change.clear_events();
    if (!change.deleted()) held.datasets[name] = state;
  }
  std::map<std::string, Controller> watched;
  for (v1::ControllerWatchState& state : *response.mutable_controllers()) {
    Controller& held = watched[state.controller()] = std::move(controllers_[state.controller()]);
    held.ever_caught_up |= state.caught_up();
    if (forgotten_.erase(state.controller()) > 0) state.set_reset(true);
  }
  controllers_ = std::move(watched);
  return response;
}

void DatasetsPosition::Resume() {
  // By default a gateway takes a request of 4 MiB.
  constexpr size_t kMaxBytes = 3 << 20;
  request_.clear_known();
  for (const auto& [controller, held] : controllers_) {
    if (!held.ever_caught_up && held.datasets.empty()) continue;
    v1::KnownDatasets& known = *request_.add_known();
    known.set_controller(controller);
    for (const auto& entry : held.datasets) *known.add_datasets() = entry.second;
  }
  if (request_.ByteSizeLong() > kMaxBytes) Forget();
  resumed_ = !request_.known().empty();
}

void DatasetsPosition::Forget() {
  for (const auto& entry : controllers_) forgotten_.insert(entry.first);
  controllers_.clear();
  request_.clear_known();
}

}  // namespace amp::gateway::internal
