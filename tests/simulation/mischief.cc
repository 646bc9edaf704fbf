#include "tests/simulation/mischief.h"

#include "absl/strings/str_split.h"
#include "tests/simulation/reads.h"
#include "tests/simulation/writes.h"

namespace ampgw::simulation {
namespace {

void DeployRevision(Dice& dice, Installation& amp, const std::string& dataset,
                    const std::string& revision) {
  // With no retries, a job that fails turns FATAL with no event.
  const std::string retries = dice.Percent(25) ? R"(,"retry_strategy":{"strategy":"none"})" : "";
  const std::string end =
      dice.Percent(75) ? absl::StrCat("\"", dice.Between(1, 4) * 30, "\"") : "null";
  amp.Do("POST", absl::StrCat("/datasets/", dataset, "/versions/", revision, "/deploy"),
         absl::StrCat(R"({"end_block":)", end, retries, "}"));
}

}  // namespace

void RegisterElsewhere(Stage& stage, Installation& amp) {
  const std::pair<std::string, std::string> dataset =
      absl::StrSplit(stage.dice.Pick(kDatasets), '/');
  const std::string version = stage.dice.Pick(kVersions);
  amp.Do(
      "POST", "/datasets",
      absl::StrCat(R"({"namespace":")", dataset.first, R"(","name":")", dataset.second,
                   R"(","version":")", version, R"(","manifest":)", AnyManifest(stage.dice), "}"));
}

void DeleteDatasetElsewhere(Stage& stage, Installation& amp) {
  std::string target = absl::StrCat("/datasets/", stage.dice.Pick(kDatasets));
  if (stage.dice.Percent(50)) absl::StrAppend(&target, "/versions/", stage.dice.Pick(kVersions));
  amp.Do("DELETE", target);
}

void DeployElsewhere(Stage& stage, Installation& amp) {
  const std::string dataset = stage.dice.Pick(kDatasets);
  DeployRevision(stage.dice, amp, dataset, AnyRevision(stage, amp, dataset));
}

void DisturbJob(Stage& stage, Installation& amp) {
  const TrueJob* job = AnyJob(stage, amp);
  if (job == nullptr) return;
  Dice& dice = stage.dice;
  const std::string path = absl::StrCat("/jobs/", job->id);
  if (job->state.current().status != "RUNNING") {
    if (dice.Percent(35)) return amp.Do("DELETE", path);
    return DeployRevision(dice, amp, job->dataset, job->hash);
  }
  if (!job->fills_tables || dice.Percent(40)) return amp.Do("PUT", path + "/stop");
  amp.Do("POST", "/_sim" + path + "/transition",
         dice.Percent(75) ? R"({"status":"ERROR"})" : R"({"status":"FATAL"})");
}

void DisturbTables(Stage& stage, Installation& amp) {
  const TrueJob* job = AnyJob(stage, amp);
  if (job == nullptr || job->state.current().status != "RUNNING") return;
  if (stage.dice.Percent(40)) return amp.Do("POST", "/_sim/reorg", R"({"depth":60})");
  // Setting a table's blocks would also claim it for the job.
  const TrueData::Tables& tables = amp.truth().data.at(job->hash).tables.current();
  const size_t table = stage.dice.Below(kTables.size());
  if (tables.at(table).writer != job->id) return;
  amp.Do("PUT", absl::StrCat("/_sim/jobs/", job->id, "/tables/", kTables.at(table)),
         stage.dice.Percent(70) ? R"({"ranges":[[8,12],[70,100]]})" : R"({"missing":true})");
}

void RestartWorker(Stage& stage, Installation& amp) {
  amp.Do("POST", "/_sim/workers/worker-1/kill", R"({"heartbeat_age_seconds":0})");
  stage.Later(stage.dice.Millis(0, 3000),
              [&amp] { amp.Do("POST", "/_sim/workers/worker-1/start"); });
}

void BeginFault(Stage& stage, Installation& amp) {
  if (amp.fault() != Fault::kNone) return;
  static constexpr std::array kFaults = {
      Fault::kRefusing, Fault::kHanging,         Fault::kDatabaseDown, Fault::kFirstUrlDown,
      Fault::kLossy,    Fault::kLossy,           Fault::kSlow,         Fault::kSlow,
      Fault::kLagging,  Fault::kSometimesLagging};
  const Fault fault = stage.dice.Pick(kFaults);
  // The guarantees cover a replica that lags by less than the graces.
  const uint64_t longest = fault >= Fault::kLagging ? 2500 : stage.dice.Percent(50) ? 3000 : 9000;
  amp.Suffer(fault);
  stage.Later(stage.dice.Millis(longest / 10, longest), [&amp] { amp.Suffer(Fault::kNone); });
}

}  // namespace ampgw::simulation
