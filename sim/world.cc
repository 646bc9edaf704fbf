#include "sim/world.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"

namespace ampsim {

absl::Time Worker::Heartbeat(absl::Time now) const {
  return last_heartbeat.value_or(started_at + absl::Floor(now - started_at, absl::Seconds(1)));
}

World::World(Settings settings, absl::Time now, uint64_t seed)
    : settings(std::move(settings)), now(now), last_step(now), last_sweep(now), random(seed) {}

absl::Time World::Stamp() {
  last_stamp =
      std::max(absl::FromUnixMicros(absl::ToUnixMicros(now)), last_stamp + absl::Microseconds(1));
  return last_stamp;
}

std::string World::NewUuid() {
  const int64_t micros = absl::ToUnixMicros(Stamp());
  const int64_t millis = micros / 1000;
  const uint64_t noise = random();
  return absl::StrFormat("%08x-%04x-7%03x-8%03x-%012x", millis >> 16, millis & 0xffff,
                         micros % 1000, noise & 0xfff, noise >> 16);
}

void World::StartWorker(const std::string& id) {
  const auto known = workers.find(id);
  const absl::Time created_at = known == workers.end() ? now : known->second.created_at;
  workers[id] = {++worker_runs, created_at, now, std::nullopt, {}};
}

Worker* World::RunningWorker(const std::string& id) {
  const auto found = workers.find(id);
  return found == workers.end() || found->second.last_heartbeat ? nullptr : &found->second;
}

void World::Wipe() {
  block_times = {};
  db = {};
  snapshot.reset();
  frozen = false;
  workers.clear();
  providers.clear();
  failures.clear();
}

}  // namespace ampsim
