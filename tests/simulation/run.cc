#include "tests/simulation/run.h"

#include "tests/simulation/mischief.h"
#include "tests/simulation/reads.h"
#include "tests/simulation/writes.h"

namespace ampgw::simulation {
namespace {

constexpr absl::Duration kBusyTime = absl::Seconds(14);
constexpr absl::Duration kAuditPeriod = absl::Milliseconds(500);

class Run {
 public:
  Run(uint64_t seed, Tally& tally, std::FILE* history) : stage_(seed, tally, history) {}

  std::string Play() {
    for (Installation& amp : stage_.amps) {
      for (int count = 0; count < 3; ++count) RegisterElsewhere(stage_, amp);
      DeployElsewhere(stage_, amp);
    }
    AuditNowAndThen();
    KeepBusy();
    LetFaultsPass();
    SendEveryoneHome();
    return stage_.checker.violation();
  }

 private:
  using Action = std::function<void()>;

  // Each action as often as it is to be drawn. A seed leaves some out and doubles others, so that
  // runs differ in kind.
  std::vector<Action> ChooseActions() {
    const auto somewhere = [this](void (*act)(Stage&, Installation&)) {
      return [this, act] { act(stage_, stage_.dice.Pick(stage_.amps)); };
    };
    const std::vector<std::pair<uint64_t, Action>> weighted = {
        {8, [this] { ReadAnyDataset(); }},
        {1, [this] { ReadJob(stage_); }},
        {2, [this] { ListDatasets(stage_); }},
        {1, [this] { ListJobs(stage_); }},
        {4, [this] { WriteDataset(stage_); }},
        {3, [this] { Deploy(stage_, audience_); }},
        {3, [this] { WriteJob(stage_); }},
        {3, [this] { audience_.Add(NewJobReader(stage_)); }},
        {2, [this] { audience_.Add(NewSyncReader(stage_)); }},
        {1, [this] { audience_.Add(NewFleetReader(stage_)); }},
        {3, [this] { DisturbReader(); }},
        {1, [this] { stage_.RestartGateway(); }},
        {1, [this] { stage_.dice.Pick(stage_.amps).Upgrade(); }},
        {3, somewhere(RegisterElsewhere)},
        {1, somewhere(DeleteDatasetElsewhere)},
        {2, somewhere(DeployElsewhere)},
        {6, somewhere(DisturbJob)},
        {1, somewhere(DisturbTables)},
        {1, somewhere(RestartWorker)},
        {5, somewhere(BeginFault)},
    };
    std::vector<Action> actions = {weighted.front().second};
    for (const auto& [weight, action] : weighted) {
      actions.insert(actions.end(), weight * stage_.dice.Below(3), action);
    }
    return actions;
  }

  void ReadAnyDataset() {
    Installation* amp = stage_.dice.Percent(60) ? &stage_.dice.Pick(stage_.amps) : nullptr;
    Replica& replica = stage_.AnyReplica();
    ReadDataset(stage_, replica, amp, stage_.dice.Pick(kDatasets));
  }

  void DisturbReader() {
    Reader* reader = audience_.Any();
    if (reader == nullptr) return;
    if (stage_.dice.Percent(50)) return reader->Disconnect();
    reader->Pause(stage_.dice.Millis(0, 6000));
  }

  void AuditNowAndThen() {
    for (const std::unique_ptr<Reader>& reader : audience_.readers) reader->Audit();
    stage_.Later(kAuditPeriod, [this] { AuditNowAndThen(); });
  }

  // Half of the actions come so soon after the last that their requests overlap.
  void KeepBusy() {
    const std::vector<Action> actions = ChooseActions();
    for (const absl::Time end = stage_.Now() + kBusyTime; stage_.Now() < end;) {
      stage_.clock.Advance(stage_.dice.Millis(0, stage_.dice.Percent(50) ? 40 : 900));
      stage_.dice.Pick(actions)();
    }
  }

  // Goes on until the audits have held every stream to its standard for a calm controller.
  void LetFaultsPass() {
    const auto calm = [this](const Installation& amp) {
      return amp.Calm(stage_.Now() - 2 * kAuditPeriod);
    };
    stage_.clock.Advance(kPromptly + kAuditPeriod);
    while (!std::all_of(stage_.amps.begin(), stage_.amps.end(), calm)) {
      stage_.clock.Advance(kAuditPeriod);
    }
  }

  void SendEveryoneHome() {
    stage_.Close();
    stage_.clock.Advance(kHealthTimeout);
    for (const Rpc& rpc : stage_.rpcs) {
      stage_.checker.Expect("calls-end", rpc.call->done(), rpc.name, " outlasts its cancellation");
    }
    const uint64_t before = stage_.network.requests();
    stage_.clock.Advance(2 * kHeartbeatInterval);
    stage_.checker.Expect("no-watchers-no-polls", stage_.network.requests() == before,
                          "a gateway still sends requests");
  }

  Stage stage_;
  Audience audience_{stage_};
};

}  // namespace

std::string RunSeed(uint64_t seed, Tally& tally, std::FILE* history) {
  return Run(seed, tally, history).Play();
}

}  // namespace ampgw::simulation
