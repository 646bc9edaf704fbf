#include "server/health/verdict.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/jobs.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/diagnosis/sync_health.h"
#include "server/health/freshness.h"
#include "server/inventory/tables.h"

namespace ampgw::health {
namespace {

using diagnosis::Actions;

// The one that has the tables. If that has settled, another name's may be running without them, or
// have failed before it could take them.
const v1::Job* ResponsibleJob(const inventory::Inventory& held, const std::string& hash) {
  const v1::Job* writer = held.WriterOf(hash);
  if (writer == nullptr || !amp::IsSettled(writer->status())) return writer;
  for (const auto& [id, job] : held.At(hash).jobs) {
    const bool failed_later =
        job.status() == v1::JOB_STATUS_FATAL &&
        call::FromProto(job.updated_at()) > call::FromProto(writer->updated_at());
    if (amp::IsSyncJob(job) && (failed_later || job.status() == v1::JOB_STATUS_RUNNING))
      return &job;
  }
  return writer;
}

void Append(Actions more, Actions& actions) {
  for (v1::Action& action : more) {
    action.set_safe(false);
    actions.push_back(std::move(action));
  }
}

// Judges one manifest, after its sources.
class ManifestJudge {
 public:
  ManifestJudge(const Facts& facts, const amp::DatasetRef& pinned, const Verdicts& earlier,
                History& history)
      : facts_(facts),
        held_(facts.held),
        pinned_(pinned),
        hash_(pinned.revision),
        entry_(held_.At(hash_)),
        sources_(held_.SourcesOf(hash_)),
        earlier_(earlier),
        job_(ResponsibleJob(held_, hash_)),
        reading_(facts.RecentReadingOf(hash_)),
        history_(history) {}

  Verdict Run() {
    Verdict verdict{.job = job_};
    for (const auto& [alias, source] : sources_)
      verdict.depth = std::max(verdict.depth, Of(source).depth + 1);
    if (reading_ != nullptr) history_.Note(*reading_);

    verdict.tables = JudgeTables();
    verdict.tables.pending |= IsUnread() && verdict.tables.health != v1::HEALTH_COMPLETE;
    verdict.whole = verdict.tables;
    if (auto deleted = FindDeletedDependency(verdict.tables)) {
      verdict.whole = *std::move(deleted);
    } else if (const auto missing = inventory::MissingTables(held_, hash_); !missing.empty()) {
      verdict.whole = JudgeMissing(missing, verdict.tables);
    }
    return verdict;
  }

 private:
  // Versions that have moved can form a cycle, in which one source comes later.
  const Verdict& Of(const amp::DatasetRef& source) const {
    static const Verdict unknown;
    const auto found = earlier_.find(source.revision);
    return found == earlier_.end() ? unknown : found->second;
  }

  bool IsUnread() const {
    if (job_ == nullptr || entry_.content == nullptr || !entry_.reading.ok()) return false;
    return reading_ == nullptr || (!amp::IsSettled(reading_->job.status) &&
                                   reading_->asked_at < facts_.began_at - facts_.limits.max_age);
  }

  v1::Action OnSelf(v1::ActionKind kind) const {
    return diagnosis::OnDataset(kind, facts_.controller, facts_.Named(pinned_).ToString());
  }

  std::string JobName() const { return facts_.NameOf(*job_); }

  // What makes a job fill the tables. Empty if only another namespace can.
  Actions Start(bool safe = false) const {
    const bool has_owner = job_ != nullptr && (!amp::IsSettled(job_->status()) ||
                                               job_->dataset() == pinned_.Dataset() ||
                                               entry_.holders.contains(job_->dataset()));
    if (has_owner && !facts_.Shows(job_->dataset())) return {};
    const v1::Job* job = has_owner ? job_ : held_.OwnSyncJob(pinned_);
    v1::Action action =
        job == nullptr ? OnSelf(v1::ACTION_KIND_DEPLOY_DATASET) : diagnosis::Restart(*job);
    const std::string owner = job == nullptr ? pinned_.Dataset() : job->dataset();
    // A reader that pins a hash outlives the names of its source, but only a name can be deployed.
    if (const auto& tags = held_.VersionsOf(owner);
        held_.datasets().contains(owner) && tags.versions().empty() && tags.dev_hash().empty()) {
      action.set_safe(false);
      return {diagnosis::Register(facts_.controller, inventory::RefTo(owner, ""), hash_), action};
    }
    // A reading may yet show that it is complete.
    action.set_safe(safe && has_owner && (reading_ != nullptr || !IsUnread()));
    return {action};
  }

  Finding Blame(v1::Health health, const amp::DatasetRef& source, const Finding& its) const {
    const amp::DatasetRef root = its.root_cause.value_or(source);
    const std::string message =
        health == v1::HEALTH_DEPENDENCY_DELETED
            ? absl::StrCat("queries fail: a dependency of ", facts_.NameOf(root), " was deleted")
            : "held up by " + facts_.NameOf(root);
    return {health, message, {}, false, {source}, root};
  }

  // Those of its sources whose `part` is `bad`.
  std::optional<Finding> BlameSources(v1::Health health, Finding Verdict::*part,
                                      bool (*bad)(v1::Health)) const {
    std::optional<Finding> found;
    for (const auto& [alias, source] : sources_) {
      const Finding& its = Of(source).*part;
      if (!bad(its.health)) continue;
      if (found) {
        found->blamed.push_back(source);
      } else {
        found = Blame(health, source, its);
      }
    }
    return found;
  }

  // The version gets its manifest back if only one can have been its: one that had tables before
  // this reader did.
  v1::Action Restore(const amp::DatasetRef& version) const {
    std::vector<std::string> hashes = held_.FormerHashesOf(version.Dataset());
    std::erase_if(hashes, [this](const std::string& hash) {
      return !entry_.tables.empty() &&
             held_.At(hash).tables.begin()->first > entry_.tables.begin()->first;
    });
    if (hashes.size() != 1 || amp::IsHash(version.revision))
      return OnSelf(v1::ACTION_KIND_DIAGNOSE_SYNC);
    return diagnosis::Register(facts_.controller, version, hashes.front());
  }

  std::optional<Finding> FindDeletedDependency(const Finding& tables) const {
    std::vector<std::string> names;
    Actions actions;
    for (const auto& [alias, source] : entry_.DeclaredSources()) {
      if (held_.At(held_.HashOf(source)).content != nullptr) continue;
      const bool shown = facts_.Shows(source.ns);
      names.push_back(shown ? source.ToString() : "in another namespace");
      if (shown) actions.push_back(Restore(source));
    }
    if (names.empty()) {
      return BlameSources(v1::HEALTH_DEPENDENCY_DELETED, &Verdict::whole,
                          [](v1::Health its) { return its == v1::HEALTH_DEPENDENCY_DELETED; });
    }
    if (tables.health == v1::HEALTH_FAILED && !actions.empty()) Append(tables.actions, actions);
    return Finding{v1::HEALTH_DEPENDENCY_DELETED,
                   absl::StrCat("queries fail: its dependency ", absl::StrJoin(names, " and "),
                                " was deleted"),
                   actions};
  }

  Finding JudgeMissing(const std::set<std::string>& missing, const Finding& tables) const {
    const bool all = missing.size() == inventory::TablesOf(entry_).size();
    Actions actions;
    for (const std::string& table : missing) {
      if (const v1::Revision* old = inventory::FindRevision(entry_, table, /*active=*/false)) {
        actions.push_back(
            diagnosis::OnRevision(v1::ACTION_KIND_ACTIVATE_REVISION, *old, facts_.Named(pinned_)));
      }
    }
    const bool never_had = all && actions.empty();
    Finding found = tables;
    found.health = never_had ? v1::HEALTH_NO_TABLES : v1::HEALTH_TABLE_MISSING;
    found.message = never_had
                        ? "queries fail: it has no tables"
                        : absl::StrCat("queries of ", absl::StrJoin(missing, ", "), " fail: ",
                                       actions.size() == missing.size() ? "deactivated"
                                                                        : "no revision is active");
    found.root_cause.reset();

    if (job_ != nullptr && !IsBad(tables.health) &&
        inventory::IsAboutToMakeTables(held_, *job_, facts_.amp_time)) {
      absl::StrAppend(&found.message, "; ", JobName(), " is starting");
      return found;
    }
    // A start fills the table anew from its first block, and wedges its readers.
    const bool has_own_trouble = IsBad(tables.health) && !tables.root_cause &&
                                 !tables.actions.empty() && tables.health != v1::HEALTH_STALE &&
                                 tables.health != v1::HEALTH_WEDGED;
    if (has_own_trouble) absl::StrAppend(&found.message, "; ", tables.message);
    if (never_had && has_own_trouble) return found;
    if (has_own_trouble) {
      Append(tables.actions, actions);
    } else if (actions.size() < missing.size()) {
      Append(Start(), actions);
    }
    found.actions = std::move(actions);
    return found;
  }

  v1::Health HealthOfSources() const {
    v1::Health health = v1::HEALTH_COMPLETE;
    for (const auto& [alias, source] : sources_)
      health = LessSure(health, Of(source).tables.health);
    return health;
  }

  Finding Complete(const std::string& end) const { return {v1::HEALTH_COMPLETE, "reached " + end}; }

  // Unset if nothing is wrong with the job itself.
  std::optional<Finding> JudgeJob(v1::SyncHealth health) const {
    const v1::Job& job = *job_;
    const bool shown = facts_.Shows(job.dataset());
    const std::string since = Rounded(facts_.amp_time - call::FromProto(job.updated_at()));
    const std::string cause = shown && job.has_error() ? ": " + job.error().summary() : "";
    // A stop is someone's decision, also where no worker is left to finish it.
    if (health == v1::SYNC_HEALTH_ENDED ||
        (amp::IsStopping(job) && health != v1::SYNC_HEALTH_STUCK)) {
      return Finding{v1::HEALTH_STOPPED, absl::StrCat(JobName(), " was stopped ", since, " ago"),
                     Start()};
    }
    switch (health) {
      case v1::SYNC_HEALTH_FAILED:
        return Finding{v1::HEALTH_FAILED, absl::StrCat(JobName(), " failed for good", cause),
                       Start(/*safe=*/true)};
      case v1::SYNC_HEALTH_RETRYING:
        return Finding{v1::HEALTH_RETRYING,
                       absl::StrCat(JobName(), " failed, and Amp will retry it", cause), Start()};
      case v1::SYNC_HEALTH_STUCK:
        return Finding{v1::HEALTH_STUCK,
                       absl::StrCat(JobName(), " has been ", shown ? job.status_text() : "waiting",
                                    " for ", since),
                       Start()};
      case v1::SYNC_HEALTH_WORKER_DEAD: {
        const absl::Duration dead_for =
            facts_.amp_time -
            call::FromProto(diagnosis::DeadWorkerOf(job, facts_.workers)->heartbeat_at());
        return Finding{v1::HEALTH_WORKER_DEAD,
                       absl::StrCat(shown ? job.node_id() : "its worker",
                                    " has sent no heartbeat for ", Rounded(dead_for)),
                       Start(dead_for >= facts_.limits.dead_for)};
      }
      default:
        break;
    }
    if (job_ == held_.WriterOf(hash_)) return std::nullopt;
    return Finding{v1::HEALTH_WEDGED,
                   JobName() + " runs, but a job that has since ended took its tables",
                   Start(/*safe=*/true)};
  }

  Finding JudgeUnread() const {
    const absl::Status& failure = entry_.reading.status();
    if (failure.ok()) return {v1::HEALTH_UNKNOWN, "its progress has not been read"};
    if (!facts_.Shows(job_->dataset())) return {v1::HEALTH_UNKNOWN, "Amp cannot read its progress"};
    return {v1::HEALTH_UNKNOWN, absl::StrCat("Amp cannot read its progress: ", failure.message()),
            call::HasReason(failure, reason::kNotMaterialized)
                ? Start()
                : Actions{OnSelf(v1::ACTION_KIND_DIAGNOSE_SYNC)}};
  }

  Finding JudgeRaw(const inventory::Heights& heights) const {
    Finding found = JudgeAge(facts_, *job_, history_);
    if (found.health != v1::HEALTH_STALE) return FindRefill(facts_, *job_, heights).value_or(found);
    // A job that has lost its provider does not always find it again.
    found.actions = Start();
    if (!found.actions.empty()) {
      found.actions.insert(found.actions.begin(),
                           diagnosis::OnNetwork(v1::ACTION_KIND_CHECK_PROVIDER, facts_.controller,
                                                entry_.content->network));
    }
    return found;
  }

  // Without regard to trouble in its sources.
  Finding JudgeReader(const inventory::Heights& heights, const inventory::Targets& targets) {
    const v1::Health sources = IsBad(HealthOfSources()) ? v1::HEALTH_SYNCING : HealthOfSources();
    absl::Time known_at = history_.read_at;
    bool awaits_source = false;
    for (const auto& [alias, source] : sources_) {
      const watch::Reading* its = facts_.ReadingOf(source.revision);
      if (its != nullptr) known_at = std::max(known_at, its->asked_at);
      awaits_source |= Of(source).tables.pending || (its == nullptr && Of(source).job != nullptr &&
                                                     held_.At(source.revision).reading.ok());
    }
    if (!targets.unknown.ok() || sources == v1::HEALTH_UNKNOWN) {
      return {v1::HEALTH_UNKNOWN, "the progress of a source is not known", {}, awaits_source};
    }
    if (heights.empty()) return {v1::HEALTH_SYNCING, "starting"};

    Finding found{sources, "level with its sources"};
    if (inventory::Shortfall(heights, targets.heights) == 0) {
      history_.NoteTargets({}, {}, known_at);
    } else if (entry_.networks.size() <= 1) {
      history_.NoteTargets(heights, targets.heights, known_at);
      found = JudgeBehind(facts_, *job_, history_, sources, heights, targets);
    } else if (sources == v1::HEALTH_OK) {
      // The blocks of several networks cannot be compared.
      found = JudgeAge(facts_, *job_, history_);
    } else {
      found = {sources == v1::HEALTH_COMPLETE ? v1::HEALTH_FRESHNESS_UNKNOWN : sources,
               "it reads several networks"};
    }
    if (found.health == v1::HEALTH_STALE) found.actions = {OnSelf(v1::ACTION_KIND_DIAGNOSE_SYNC)};
    if (found.health == v1::HEALTH_WEDGED) found.actions = Start(found.actions.front().safe());
    found.pending |= awaits_source && !IsBad(found.health);
    return found;
  }

  // A reader's own trouble comes before its sources', which it would outlast.
  Finding JudgeDerived(std::optional<Finding> of_job, const inventory::Heights& heights) {
    const inventory::Targets targets = ReachableBy(facts_, *job_);
    const bool known = reading_ != nullptr && !heights.empty() && targets.unknown.ok();
    // No start can work without that table.
    if (const auto table = inventory::FindMissingSource(held_, hash_)) {
      return Blame(v1::HEALTH_SOURCE_TROUBLE, table->dataset, {});
    }
    if (known && HealthOfSources() == v1::HEALTH_COMPLETE &&
        inventory::Shortfall(heights, targets.heights) == 0) {
      return Complete("the end of its sources");
    }
    if (of_job) return *std::move(of_job);
    if (const auto table =
            known ? FindRefillingSource(facts_, *job_, heights, targets) : std::nullopt) {
      return Blame(v1::HEALTH_SOURCE_TROUBLE, table->dataset, Of(table->dataset).tables);
    }

    Finding own = job_->status() == v1::JOB_STATUS_SCHEDULED
                      ? Finding{v1::HEALTH_SYNCING, "starting"}
                  : reading_ == nullptr ? JudgeUnread()
                                        : JudgeReader(heights, targets);
    auto held_up = BlameSources(v1::HEALTH_SOURCE_TROUBLE, &Verdict::tables, IsBad);
    if (!held_up || own.health == v1::HEALTH_WEDGED) return own;
    const bool sources_suffice = known && job_->has_end_block() &&
                                 inventory::Lowest(targets.heights).block >= job_->end_block();
    if (sources_suffice)
      return IsBad(own.health) ? Finding{v1::HEALTH_SYNCING, own.message, {}, own.pending} : own;
    held_up->pending = own.pending;
    return *std::move(held_up);
  }

  Finding JudgeTables() {
    if (entry_.content == nullptr) return {v1::HEALTH_UNKNOWN, "Amp no longer has its manifest"};
    if (inventory::TablesOf(entry_).empty()) return {v1::HEALTH_COMPLETE, "it needs no job"};
    if (job_ == nullptr) {
      return {v1::HEALTH_NO_JOB,
              entry_.tables.empty()
                  ? "no job fills it"
                  : "its job was deleted; if that had an end, deploy with --end-block",
              Start()};
    }
    if (job_->status() == v1::JOB_STATUS_COMPLETED) return Complete("its end");

    const v1::SyncHealth health =
        diagnosis::HealthOfJob(*job_, reading_ == nullptr ? nullptr : &reading_->progress,
                               facts_.workers, facts_.amp_time);
    if (health == v1::SYNC_HEALTH_END_BLOCK_PASSED && facts_.Shows(job_->dataset())) {
      return {v1::HEALTH_END_BLOCK_PASSED,
              absl::StrCat("its tables are past block ", job_->end_block(), ", so ", JobName(),
                           " never completes"),
              {diagnosis::RestartWithNoEnd(*job_)}};
    }
    const inventory::Heights heights = reading_ == nullptr
                                           ? inventory::Heights()
                                           : held_.HeightsOf(hash_).value_or(inventory::Heights());
    const auto is_at_end = [this](const auto& table) {
      return table.second.block >= job_->end_block();
    };
    if (job_->has_end_block() && !heights.empty() &&
        std::all_of(heights.begin(), heights.end(), is_at_end)) {
      return Complete("its end");
    }

    std::optional<Finding> of_job = JudgeJob(health);
    if (!of_job && job_->status() == v1::JOB_STATUS_UNSPECIFIED) {
      return {v1::HEALTH_UNKNOWN, JobName() + " has a status that this gateway does not know"};
    }
    if (entry_.content->derived()) return JudgeDerived(std::move(of_job), heights);
    if (of_job) return *std::move(of_job);
    return reading_ == nullptr ? JudgeUnread() : JudgeRaw(heights);
  }

  const Facts& facts_;
  const inventory::Inventory& held_;
  const amp::DatasetRef& pinned_;
  const std::string& hash_;
  const inventory::Entry& entry_;
  const std::map<std::string, amp::DatasetRef> sources_;
  const Verdicts& earlier_;
  const v1::Job* const job_;
  // Null unless there is a recent one.
  const watch::Reading* const reading_;
  History& history_;
};

}  // namespace

Verdicts Judge(const Facts& facts, const std::vector<amp::DatasetRef>& order,
               Histories& histories) {
  Verdicts verdicts;
  for (const amp::DatasetRef& pinned : order) {
    Verdict verdict = ManifestJudge(facts, pinned, verdicts, histories[pinned.revision]).Run();
    verdicts.emplace(pinned.revision, std::move(verdict));
  }
  return verdicts;
}

}  // namespace ampgw::health
