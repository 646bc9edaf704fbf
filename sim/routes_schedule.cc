// The ways to start a job: deploying a version, by either route, and posting a descriptor.

#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "sim/deployment.h"
#include "sim/lifecycle.h"
#include "sim/route.h"

namespace ampsim {
namespace {

// An id, an id and a final "*", or empty for any worker.
std::string WorkerSelector(const Json& body) {
  const Json* given = Optional(body, "worker_id");
  if (given == nullptr) return "";
  const std::string& selector = AsString(*given, "worker_id");
  if (!IsWorkerId(std::string(absl::StripSuffix(selector, "*")))) {
    throw BadBody("worker_id: invalid worker ID or glob pattern: '" + selector + "'");
  }
  return selector;
}

ApiError SchedulingError(int status, const char* code, const std::string& cause) {
  return {status, code, "Failed to schedule job: " + cause};
}

// Deploy and POST /jobs each have a 400 for one way of finding no worker, and a 500 for the rest.
enum class Entrance { kDeploy, kCreateJob };

std::string ChooseWorker(World& world, const std::string& selector, Entrance entrance) {
  const bool exact = !selector.empty() && selector.back() != '*';
  std::vector<std::string> candidates;
  for (const auto& [id, worker] : world.workers) {
    const bool fits =
        exact ? id == selector : absl::StartsWith(id, absl::StripSuffix(selector, "*"));
    if (fits && worker.SeemsLive(world.now)) candidates.push_back(id);
  }
  if (!candidates.empty()) return candidates[world.random() % candidates.size()];

  const std::string cause = exact ? "specified worker '" + selector + "' not found or inactive"
                            : selector.empty()
                                ? "no workers available"
                                : "no active workers match pattern '" + selector + "'";
  if (entrance == Entrance::kDeploy && exact) {
    throw SchedulingError(400, "WORKER_NOT_AVAILABLE", cause);
  }
  if (entrance == Entrance::kCreateJob && selector.empty()) {
    throw SchedulingError(400, "NO_WORKERS_AVAILABLE", cause);
  }
  throw SchedulingError(500, "SCHEDULER_ERROR", cause);
}

const Job* UnderwayJob(const Call& call, const JobSpec& spec) {
  const Job* job = call.db().jobs.FindByKey(spec.Key());
  return job != nullptr && job->IsUnderway() ? job : nullptr;
}

// Amp means to allow equal options, but its comparison never finds them equal.
ApiError ActiveJobConflict(const Job& job) {
  return SchedulingError(409, "ACTIVE_JOB_CONFLICT",
                         absl::StrCat("an active job (id=", job.id,
                                      ") already exists for this dataset with different options; "
                                      "stop it first"));
}

Reply Accepted(int64_t job_id) { return JsonReply({{"job_id", job_id}}, 202); }

// Returns the id of the job that stands for the deployment.
int64_t Deploy(Call& call) {
  const Reference reference = call.PathDataset();
  const Features& features = call.features();
  const Json body = call.Body();
  if (features.hosted) {
    RejectOtherKeys(body, {"end_block", "worker_id", "verify", "retry_strategy", "provider"});
  }
  JobSpec spec =
      ParseJobOptions(body, features.concurrency ? "concurrency" : "parallelism", features);
  const std::string selector = WorkerSelector(body);

  const auto manifest = call.Load(reference);
  if (manifest->IsStatic()) {
    throw ApiError(400, "STATIC_SOURCE_NOT_MATERIALIZABLE", "a static dataset cannot be deployed");
  }
  spec.kind = manifest->IsDerived() ? kDerivedJob : kRawJob;
  spec.dataset = Pinned(reference, *manifest);
  const Job* leader = FindDeployment(call.db().jobs, spec.dataset).Leader(features);
  const bool is_repeat = leader != nullptr && leader->IsUnderway();
  if (is_repeat && features.idempotent_deploy) return leader->id;
  const std::string node = ChooseWorker(call.world, selector, Entrance::kDeploy);
  if (is_repeat) throw ActiveJobConflict(*leader);
  return features.composite_jobs ? ScheduleDeployment(call.world, spec, node).id
                                 : Schedule(call.world, spec, node).id;
}

Reply DeployVersion(Call& call) { return Accepted(Deploy(call)); }

Reply CreateDeployment(Call& call) { return JsonReply({{"id", Deploy(call)}}, 202); }

JobSpec ParseDescriptor(const Json& body, const Features& features) {
  JobSpec spec = ParseJobOptions(body, "max_writers", features);
  spec.kind = StringAt(body, "kind");
  if (spec.kind != kGcJob && !spec.FillsTables()) {
    throw BadBody("kind: unknown variant `" + spec.kind +
                  "`, expected one of `gc`, `materialize-raw`, `materialize-derived`");
  }
  if (spec.kind == kGcJob && !features.composite_jobs) {
    spec.location_id = static_cast<int64_t>(AsUnsigned(Required(body, "location_id"), "location_id",
                                                       std::numeric_limits<int64_t>::max()));
    if (spec.location_id == 0) throw BadBody("LocationId must be positive, got: 0");
    return spec;
  }
  const Reference named = {StringAt(body, "dataset_namespace"), StringAt(body, "dataset_name"),
                           StringAt(body, "manifest_hash")};
  if (!IsHash(named.revision)) throw BadBody("manifest_hash: invalid hash");
  spec.dataset = ParseReference(named.Text());
  return spec;
}

Reply CreateJob(Call& call) {
  const Json body = call.Body();
  const JobSpec spec = ParseDescriptor(body, call.features());
  const std::string selector = WorkerSelector(body);
  const Job* underway = UnderwayJob(call, spec);
  const std::string node = ChooseWorker(call.world, selector, Entrance::kCreateJob);
  if (underway != nullptr) throw ActiveJobConflict(*underway);
  return Accepted(Schedule(call.world, spec, node).id);
}

}  // namespace

std::vector<Route> ScheduleRoutes() {
  return {
      {"POST", "/datasets/{namespace}/{name}/versions/{revision}/deploy", DeployVersion,
       "RESOLVE_REVISION_ERROR", "INVALID_BODY", &Features::deploy_route},
      {"POST", "/materialized-datasets/{namespace}/{name}/versions/{revision}", CreateDeployment,
       "RESOLVE_REVISION_ERROR", "INVALID_BODY", &Features::materialized_datasets},
      {"POST", "/jobs", CreateJob, "SCHEDULER_ERROR", "INVALID_BODY", &Features::create_job},
  };
}

}  // namespace ampsim
