#include "server/project/catch_up.h"

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/project/decide.h"
#include "server/project/plan.h"

namespace ampgw::project {
namespace {

// The start of each one's key among the checkpoints.
constexpr std::pair<const char*, std::optional<Mark> Readiness::Counts::*> kCounts[] = {
    {"failed ", &Readiness::Counts::failed},
    {"advanced ", &Readiness::Counts::advanced},
    {"gained ", &Readiness::Counts::gained}};

// Changes when they do, and does not show them: they may be another team's.
double FigureOf(const Heights& heights) {
  std::vector<std::string> parts;
  for (const auto& [table, height] : heights) parts.push_back(table + " " + height.ToString());
  return static_cast<double>(std::stoull(FingerprintOf(parts).substr(0, 12), nullptr, 16));
}

absl::Time UpdatedAt(const v1::Job* job) {
  return job == nullptr ? absl::InfinitePast() : call::FromProto(job->updated_at());
}

// The job that has the tables; or the dataset's own, if that has failed before it could take them.
const v1::Job* AwaitedJob(const inventory::Inventory& held, const amp::DatasetRef& pinned) {
  const v1::Job* writer = held.WriterOf(pinned.revision);
  const v1::Job* own = held.OwnSyncJob(pinned);
  const bool failed_later = own != nullptr && own->status() == v1::JOB_STATUS_FATAL &&
                            amp::IsSettled(writer->status()) && UpdatedAt(own) > UpdatedAt(writer);
  return failed_later ? own : writer;
}

}  // namespace

Task<void> CatchUp::LookAtOnce(amp::DatasetRef pinned) {
  const amp::Shared<Content>& content = rpcs_.held().At(pinned.revision).content;
  if (looked_at_.contains(pinned.revision) || (content && !content->has_tables_to_fill())) {
    co_return absl::OkStatus();
  }
  co_await Try(rpcs_.ReadHeights({pinned}));
  looked_at_.insert(pinned.revision);
  co_return absl::OkStatus();
}

std::optional<uint64_t> CatchUp::LowestTargetOfSources(const WantedDataset& dataset) const {
  std::optional<uint64_t> lowest;
  for (const WantedDependency& source : dataset.dependencies) {
    const auto wait = waits_.find(source.ref.Dataset());
    if (!source.index || wait == waits_.end() || !wait->second.reported.has_target_block())
      return std::nullopt;
    lowest = std::min(lowest.value_or(UINT64_MAX), wait->second.reported.target_block());
  }
  return lowest;
}

Task<bool> CatchUp::Look(const WantedDataset& dataset, const v1::DatasetPlan& plan,
                         v1::ProjectStep& step, bool last) {
  const amp::Upstream& upstream = rpcs_.upstream;
  const inventory::Inventory& held = rpcs_.held();
  const amp::DatasetRef pinned = dataset.ref.At(plan.manifest_hash());
  Wait& wait = waits_[dataset.name];
  if (!wait.readiness) {
    Readiness::Counts counts;
    for (const auto& [name, count] : kCounts)
      counts.*count = reporter_.Recall(name + dataset.ref.name);
    wait.readiness.emplace(dataset, plan, *co_await Try(amp::ResolveForJob(upstream, pinned)),
                           options_, counts);
  }

  // Each target is read before the dataset itself, so that a slow look does not put it behind.
  for (const auto& [alias, source] : held.SourcesOf(pinned.revision)) {
    if (!last) co_await Try(LookAtOnce(source));
  }
  std::vector<amp::DatasetRef> together;
  for (const std::string& hash : ReplacedHashes(plan)) together.push_back(pinned.At(hash));
  together.push_back(pinned);
  co_await Try(rpcs_.ReadHeights(std::move(together)));
  looked_at_.insert(pinned.revision);

  const v1::Job* awaited = AwaitedJob(held, pinned);
  if (awaited == nullptr) {
    co_return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kJobDeleted,
                             "the job that filled its tables was deleted");
  }
  v1::Job job = *awaited;
  const bool visible = rpcs_.caller().view().Shows(job.dataset());
  if (visible) *step.mutable_job() = amp::RefOf(job);
  const size_t failures = co_await Try(failures_.Read(upstream, dataset.name, job));
  job = (co_await amp::WithError(upstream, job)).value_or(job);

  const absl::StatusOr<bool> ready = wait.readiness->IsReady(
      {held, job, failures, upstream.controller->AmpTime(), upstream.controller->clock_offset(),
       last, LowestTargetOfSources(dataset)});
  for (const auto& [name, count] : kCounts) {
    if (const std::optional<Mark>& mark = wait.readiness->counts().*count)
      reporter_.Keep(name + dataset.ref.name, *mark);
  }
  if (!last) step.set_outcome(wait.readiness->outcome());
  if (!visible && absl::IsFailedPrecondition(ready.status()) && !IsAboutHeights(ready.status())) {
    co_return upstream.Error(
        ready.status().code(), call::InfoOf(ready.status()).reason,
        "a job of another namespace fills its tables, and will not get them there");
  }
  if (!ready.value_or(false) || last || !wait.readiness->relies_on_ancestors()) co_return ready;
  co_return co_await HaveAncestorsCaughtUp(pinned.revision);
}

Task<bool> CatchUp::HasCaughtUp(amp::DatasetRef pinned) {
  const inventory::Inventory& held = rpcs_.held();
  for (const auto& [alias, source] : held.SourcesOf(pinned.revision))
    co_await Try(LookAtOnce(source));
  co_await Try(LookAtOnce(pinned));
  const v1::Job* job = held.WriterOf(pinned.revision);
  const absl::Time now = rpcs_.upstream.controller->AmpTime();
  // It has come as far as it will, unless it is just being restarted.
  if (job == nullptr || job->status() == v1::JOB_STATUS_COMPLETED ||
      (amp::IsSettled(job->status()) && now - UpdatedAt(job) >= rpcs_.hub.options().resume_grace)) {
    co_return true;
  }

  Ancestor& ancestor = ancestors_[pinned.revision];
  const std::string key = "moved " + FingerprintOf(std::vector{pinned.revision});
  Mark moved = reporter_.Recall(key).value_or(Mark{0, now});
  const absl::StatusOr<Heights> heights = held.HeightsOf(pinned.revision);
  if (heights.ok() && !inventory::Lowest(*heights).empty() &&
      job->status() == v1::JOB_STATUS_RUNNING) {
    const Targets sources = TargetsFromSources(held, *job);
    const bool caught_up =
        amp::IsDerivedJob(*job)
            ? ancestor.pursuit.HasCaughtUp(*heights, sources.heights, now)
            : ancestor.head.IsAtHead(*job, (*held.At(pinned.revision).reading)->progress, now);
    if (caught_up) co_return true;
    const amp::Shared<Content>& content = held.At(pinned.revision).content;
    const bool has_all = content == nullptr || heights->size() >= content->sql_by_table.size();
    if (const double figure = FigureOf(*heights); figure != moved.figure && has_all)
      moved = {figure, now};
  }
  reporter_.Keep(key, moved);
  if (now - moved.at < options_.stall_timeout) co_return false;
  co_return rpcs_.upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kStalled,
      absl::StrCat(
          rpcs_.caller().view().Shows(pinned.ns) ? pinned.Dataset()
                                                 : "a dataset of another namespace",
          ", which it depends on, is not known to have caught up, and has not advanced for ",
          absl::FormatDuration(options_.stall_timeout)));
}

Task<bool> CatchUp::HaveAncestorsCaughtUp(std::string hash) {
  std::vector<amp::DatasetRef> sources;
  for (const auto& [alias, source] : rpcs_.held().SourcesOf(hash)) sources.push_back(source);
  const auto is_done = [this](const std::string& one) { return ancestors_[one].caught_up; };
  bool all = true;
  for (const amp::DatasetRef& ancestor : rpcs_.held().SourcesFirst(sources, is_done)) {
    bool caught_up = true;
    for (const auto& [alias, source] : rpcs_.held().SourcesOf(ancestor.revision)) {
      caught_up &= is_done(source.revision);
    }
    if (caught_up) caught_up = co_await Try(HasCaughtUp(ancestor));
    ancestors_[ancestor.revision].caught_up = caught_up;
    all &= caught_up;
  }
  co_return all;
}

absl::StatusOr<bool> CatchUp::Believe(const WantedDataset& dataset, const v1::DatasetPlan& plan,
                                      absl::StatusOr<bool> answer) {
  const amp::Upstream& upstream = rpcs_.upstream;
  if (!upstream.call.cancellation.status().ok()) return upstream.call.cancellation.status();
  if (upstream.controller->retired().cancelled()) return upstream.controller->retired().status();
  Wait& wait = waits_[dataset.name];
  const amp::DatasetRef pinned = dataset.ref.At(plan.manifest_hash());
  const v1::Job* job = AwaitedJob(rpcs_.held(), pinned);
  const bool outage = inventory::IsOutage(answer.status());

  v1::ProjectProgress progress =
      wait.readiness ? wait.readiness->progress() : v1::ProjectProgress();
  progress.set_dataset(dataset.name);
  // The last reading may be of a job that is gone, and then whose it was is not known.
  const bool is_of_job = job != nullptr && job->id() == progress.progress().job().id();
  if (progress.has_progress() && !upstream.call.view().Shows(is_of_job ? job->dataset() : ""))
    watch::HideJob(*progress.mutable_progress());
  if (outage && upstream.controller->outage())
    *progress.mutable_outage() = *upstream.controller->outage();
  if (!watch::SameProgress(progress.progress(), wait.reported.progress()) ||
      progress.has_outage() != wait.reported.has_outage() ||
      progress.target_block() != wait.reported.target_block()) {
    reporter_.Report(wait.reported = std::move(progress));
  }

  if (answer.ok() || outage) {
    wait.failing_since.reset();
    return answer.value_or(false);
  }
  const bool failed_since_plan = job != nullptr && amp::IsFailure(job->status()) &&
                                 UpdatedAt(job) > UpdatedAt(planned_.OwnSyncJob(pinned));
  const absl::Time now = upstream.scheduler().Now();
  // A job that has changed since the last look may have run in between.
  if (std::exchange(wait.failing_job_at, UpdatedAt(job)) != UpdatedAt(job))
    wait.failing_since = now;
  wait.failing_since = wait.failing_since.value_or(now);
  const bool certain = failed_since_plan || call::HasReason(answer.status(), reason::kStalled) ||
                       now - *wait.failing_since >= rpcs_.hub.options().resume_grace;
  return certain ? answer : false;
}

Task<bool> CatchUp::IsReady(const WantedDataset& dataset, const v1::DatasetPlan& plan,
                            v1::ProjectStep& step, bool last) {
  co_return Believe(dataset, plan, co_await Look(dataset, plan, step, last));
}

Task<bool> CatchUp::MayDeploy(const WantedDataset& dataset, const v1::DatasetPlan& plan) {
  const bool caught_up =
      co_await Try(Believe(dataset, plan, co_await HaveAncestorsCaughtUp(plan.manifest_hash())));
  if (!caught_up) co_return false;
  inventory::Height lowest;
  for (const auto& [alias, source] : rpcs_.held().SourcesOf(plan.manifest_hash())) {
    lowest = inventory::Lower(
        lowest, inventory::Highest(rpcs_.held().HeightsOf(source.revision).value_or(Heights())));
  }
  if (!lowest.block || dataset.sync->behind_head <= lowest.block) co_return true;
  co_return rpcs_.upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kEndBeforeStart,
      absl::StrCat("its sources are at block ", *lowest.block,
                   ", and Amp takes an end before block 0 for a huge number: lower behind_head"));
}

}  // namespace ampgw::project
