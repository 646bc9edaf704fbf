#pragma once

#include <vector>

#include "sim/json.h"
#include "sim/path.h"
#include "sim/simulator.h"
#include "sim/traffic.h"
#include "sim/world.h"

// The routes under /_sim/, with which tests steer the simulator. sim/README.md describes them.
namespace ampsim {

inline constexpr const char* kFirstWorker = "worker-1";

Reply HandleControl(World& world, Traffic& traffic, const Request& request, const Target& target);

struct ControlCall {
  World& world;
  Traffic& traffic;
  Parameters path;
  Json body;
  Json answer = Json::object();
};

// Its handler throws BadBody before it changes anything.
struct Control {
  const char* method;
  PathPattern pattern;
  void (*handler)(ControlCall&);
};

// Those that steer jobs and their tables.
std::vector<Control> JobControls();

}  // namespace ampsim
