#include "tests/simulation/external_changes.h"

#include "absl/strings/str_split.h"
#include "tests/simulation/reads.h"
#include "tests/simulation/writes.h"

namespace ampgw::simulation {
namespace {

void DeployRevision(Random& random, Installation& amp, const std::string& dataset,
                    const std::string& revision) {
  // With no retries, a job that fails turns FATAL with no event.
  const std::string retries = random.Percent(25) ? R"(,"retry_strategy":{"strategy":"none"})" : "";
  const std::string end =
      random.Percent(75) ? absl::StrCat("\"", random.Between(1, 4) * 30, "\"") : "null";
  amp.Do("POST", absl::StrCat("/datasets/", dataset, "/versions/", revision, "/deploy"),
         absl::StrCat(R"({"end_block":)", end, retries, "}"));
}

}  // namespace

void RegisterElsewhere(Cluster& cluster, Installation& amp) {
  const std::pair<std::string, std::string> dataset =
      absl::StrSplit(cluster.random.Pick(kDatasets), '/');
  const std::string version = cluster.random.Pick(kVersions);
  amp.Do("POST", "/datasets",
         absl::StrCat(R"({"namespace":")", dataset.first, R"(","name":")", dataset.second,
                      R"(","version":")", version, R"(","manifest":)", AnyManifest(cluster.random),
                      "}"));
}

void DeleteDatasetElsewhere(Cluster& cluster, Installation& amp) {
  std::string target = absl::StrCat("/datasets/", cluster.random.Pick(kDatasets));
  if (cluster.random.Percent(50))
    absl::StrAppend(&target, "/versions/", cluster.random.Pick(kVersions));
  amp.Do("DELETE", target);
}

void DeployElsewhere(Cluster& cluster, Installation& amp) {
  const std::string dataset = cluster.random.Pick(kDatasets);
  DeployRevision(cluster.random, amp, dataset, AnyRevision(cluster, amp, dataset));
}

void DisturbJob(Cluster& cluster, Installation& amp) {
  const JobHistory* job = AnyJob(cluster, amp);
  if (job == nullptr) return;
  Random& random = cluster.random;
  const std::string path = absl::StrCat("/jobs/", job->id);
  if (job->state.current().status != "RUNNING") {
    if (random.Percent(35)) return amp.Do("DELETE", path);
    return DeployRevision(random, amp, job->dataset, job->hash);
  }
  if (!job->fills_tables || random.Percent(40)) return amp.Do("PUT", path + "/stop");
  amp.Do("POST", "/_sim" + path + "/transition",
         random.Percent(75) ? R"({"status":"ERROR"})" : R"({"status":"FATAL"})");
}

void DisturbTables(Cluster& cluster, Installation& amp) {
  const JobHistory* job = AnyJob(cluster, amp);
  if (job == nullptr || job->state.current().status != "RUNNING") return;
  if (cluster.random.Percent(40)) return amp.Do("POST", "/_sim/reorg", R"({"depth":60})");
  // Setting a table's blocks would also claim it for the job.
  const DataHistory::Tables& tables = amp.history().data.at(job->hash).tables.current();
  const size_t table = cluster.random.Below(kTables.size());
  if (tables.at(table).writer != job->id) return;
  amp.Do("PUT", absl::StrCat("/_sim/jobs/", job->id, "/tables/", kTables.at(table)),
         cluster.random.Percent(70) ? R"({"ranges":[[8,12],[70,100]]})" : R"({"missing":true})");
}

void RestartWorker(Cluster& cluster, Installation& amp) {
  amp.Do("POST", "/_sim/workers/worker-1/kill", R"({"heartbeat_age_seconds":0})");
  cluster.Later(cluster.random.Millis(0, 3000),
                [&amp] { amp.Do("POST", "/_sim/workers/worker-1/start"); });
}

void BeginFault(Cluster& cluster, Installation& amp) {
  if (amp.fault() != Fault::kNone) return;
  static constexpr std::array kFaults = {
      Fault::kRefusing, Fault::kHanging,         Fault::kDatabaseDown, Fault::kFirstUrlDown,
      Fault::kLossy,    Fault::kLossy,           Fault::kSlow,         Fault::kSlow,
      Fault::kLagging,  Fault::kSometimesLagging};
  const Fault fault = cluster.random.Pick(kFaults);
  // The guarantees cover a replica that lags by less than the graces.
  const uint64_t longest = fault >= Fault::kLagging     ? 2500
                           : cluster.random.Percent(50) ? 3000
                                                        : 9000;
  amp.SetFault(fault);
  cluster.Later(cluster.random.Millis(longest / 10, longest),
                [&amp] { amp.SetFault(Fault::kNone); });
}

}  // namespace ampgw::simulation
