#include "sim/controls.h"

#include "sim/route.h"

namespace ampsim {
namespace {

void ShowSettings(ControlCall& call) {
  call.answer = SettingsJson(call.world.settings, call.world.now);
}

void ChangeSettings(ControlCall& call) {
  call.world.settings = ChangedSettings(call.world.settings, call.body, call.world.now);
  ShowSettings(call);
}

void RevokeToken(ControlCall& call) {
  Settings& settings = call.world.settings;
  const std::string& token = call.path["token"];
  size_t revoked = std::erase(settings.read_only_tokens, token);
  if (settings.tokens) revoked += std::erase(*settings.tokens, token);
  if (revoked == 0) throw BadBody("no such token");
}

void AddFault(ControlCall& call) { call.traffic.AddFault(Fault(call.body)); }
void ClearFaults(ControlCall& call) { call.traffic.ClearFaults(); }
void ShowRequests(ControlCall& call) { call.answer = call.traffic.RequestsJson(); }
void ForgetRequests(ControlCall& call) { call.traffic.ForgetRequests(); }

void StartWorker(ControlCall& call) {
  const std::string& id = call.path["id"];
  if (!IsWorkerId(id)) throw BadBody("invalid worker id '" + id + "'");
  call.world.StartWorker(id);
}

void KillWorker(ControlCall& call) {
  RejectOtherKeys(call.body, {"heartbeat_age_seconds"});
  const double age = NumberOr(call.body, "heartbeat_age_seconds", 6);
  Worker* worker = call.world.RunningWorker(call.path["id"]);
  if (worker == nullptr) throw BadBody("no running worker '" + call.path["id"] + "'");
  worker->last_heartbeat = std::max(absl::UnixEpoch(), call.world.now - absl::Seconds(age));
}

void SaveSnapshot(ControlCall& call) { call.world.snapshot = call.world.db; }

void Freeze(ControlCall& call) {
  if (!call.world.snapshot) SaveSnapshot(call);
  call.world.frozen = true;
}

void Unfreeze(ControlCall& call) {
  call.world.frozen = false;
  call.world.snapshot.reset();
}

void Reset(ControlCall& call) {
  RejectOtherKeys(call.body, {"bare"});
  const bool bare = BoolOr(call.body, "bare", false);
  call.world.Wipe();
  call.traffic.ClearFaults();
  if (!bare) call.world.StartWorker(kFirstWorker);
}

std::vector<Control> AllControls() {
  std::vector<Control> controls = {
      {"GET", PathPattern("/_sim/settings"), ShowSettings},
      {"PUT", PathPattern("/_sim/settings"), ChangeSettings},
      {"DELETE", PathPattern("/_sim/tokens/{token}"), RevokeToken},
      {"POST", PathPattern("/_sim/faults"), AddFault},
      {"DELETE", PathPattern("/_sim/faults"), ClearFaults},
      {"GET", PathPattern("/_sim/requests"), ShowRequests},
      {"DELETE", PathPattern("/_sim/requests"), ForgetRequests},
      {"POST", PathPattern("/_sim/workers/{id}/start"), StartWorker},
      {"POST", PathPattern("/_sim/workers/{id}/kill"), KillWorker},
      {"POST", PathPattern("/_sim/snapshot"), SaveSnapshot},
      {"POST", PathPattern("/_sim/freeze"), Freeze},
      {"POST", PathPattern("/_sim/unfreeze"), Unfreeze},
      {"POST", PathPattern("/_sim/reset"), Reset},
  };
  for (const Control& control : JobControls()) controls.push_back(control);
  return controls;
}

}  // namespace

Reply HandleControl(World& world, Traffic& traffic, const Request& request, const Target& target) {
  static const std::vector<Control> kControls = AllControls();
  try {
    for (const Control& control : kControls) {
      std::optional<Parameters> path = control.pattern.Match(target);
      if (!path || request.method != control.method) continue;
      ControlCall call = {world, traffic, std::move(*path),
                          request.body.empty() ? Json::object() : ParseJson(request.body)};
      control.handler(call);
      return JsonReply(call.answer);
    }
    throw BadBody("no such control");
  } catch (const BadBody& error) {
    return ErrorReply(
        {400, "SIM_BAD_CONTROL", request.method + " " + request.target + ": " + error.what()});
  }
}

}  // namespace ampsim
