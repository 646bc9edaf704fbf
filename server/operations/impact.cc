#include "server/operations/impact.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "diff/schema_diff.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/schema.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/diagnosis/commands.h"
#include "server/fleet/fan_out.h"
#include "server/inventory/sql_use.h"
#include "server/operations/readers.h"

namespace ampgw::operations {
namespace {

constexpr absl::Duration kLongestAssessment = absl::Seconds(20);

class Effects {
 public:
  explicit Effects(const amp::Upstream& upstream) : caller_(upstream.call.caller()) {}

  // What belongs to a namespace that the caller may not read is left out.
  void Add(v1::EffectKind kind, const amp::DatasetRef& dataset, const v1::Job* job,
           const std::string& message, const std::vector<std::string>& commands) {
    if (!caller_.MayRead(dataset.ns)) return;
    v1::Effect& effect = *impact.add_effects();
    effect.set_kind(kind);
    effect.set_dataset(dataset.ToString());
    if (job != nullptr) *effect.mutable_job() = amp::RefOf(*job);
    effect.set_message(message);
    effect.mutable_commands()->Add(commands.begin(), commands.end());
  }

  // `rest` follows the reader's name. A reader counts once, however many aliases it has.
  void AddBroken(const Reader& reader, const std::string& rest) {
    if (!broken_.insert(reader.pinned.ToString()).second) return;
    if (!caller_.MayRead(reader.name.ns)) impact.set_hidden_readers(impact.hidden_readers() + 1);
    std::vector<std::string> commands;
    if (reader.job.has_value()) commands.push_back(EndingCommand(*reader.job));
    Add(v1::EFFECT_KIND_READER_BROKEN, reader.name, reader.job ? &*reader.job : nullptr,
        absl::StrCat(reader.name.ToString(), rest), commands);
  }

  void AddOrphaned(const Reader& reader) {
    AddBroken(reader, absl::StrCat(" reads ", reader.source.ToString(), ", and ", FateOf(reader),
                                   ". Move it to another version, or retire it, first."));
  }

  static std::string FateOf(const Reader& reader) {
    return reader.job.has_value()
               ? absl::StrCat("its job ", reader.job->id(), " will fail at its next start")
               : "can then not be deployed";
  }
  // Amp ignores a stop of a job in ERROR.
  static std::string EndingCommand(const v1::Job& job) {
    return diagnosis::JobCommand(job.status() == v1::JOB_STATUS_ERROR ? "delete" : "stop", job);
  }

  v1::Impact impact;

 private:
  const call::Caller& caller_;
  std::set<std::string> broken_;
};

absl::Status AmpWouldRefuse(const amp::Upstream& upstream, const char* code,
                            const std::string& message) {
  return call::Error(
      absl::StatusCode::kFailedPrecondition,
      {.reason = code, .domain = std::string(call::kAmpDomain), .controller = upstream.name()},
      message);
}

// Empty for a dataset that does not exist.
Task<v1::ListDatasetVersionsResponse> VersionsIfAny(amp::Upstream upstream,
                                                    amp::DatasetRef dataset) {
  const auto list = co_await amp::ListVersions(std::move(upstream), std::move(dataset));
  if (absl::IsNotFound(list.status())) co_return v1::ListDatasetVersionsResponse();
  co_return *co_await Try(list);
}

Task<bool> IsHeldElsewhere(amp::Upstream upstream, amp::DatasetRef pinned) {
  const auto holders = co_await Try(amp::ListManifestDatasets(upstream, pinned.revision));
  co_return std::any_of(
      holders->datasets().begin(), holders->datasets().end(),
      [&](const auto& one) { return one.namespace_() != pinned.ns || one.name() != pinned.name; });
}

bool IsGuarded(const v1::Effect& effect) {
  return effect.kind() != v1::EFFECT_KIND_READER_NEEDS_DEPLOY &&
         effect.kind() != v1::EFFECT_KIND_JOB_UNVERSIONED;
}

}  // namespace

std::string Objection(const v1::Impact& impact) {
  if (!impact.unknown().empty()) return "What it breaks is not known: " + impact.unknown();
  std::vector<std::string> parts;
  if (impact.hidden_readers() > 0) {
    parts.push_back(
        absl::StrCat("It breaks ", impact.hidden_readers(), " reader(s) in other namespaces."));
  }
  for (const v1::Effect& effect : impact.effects()) {
    if (IsGuarded(effect)) parts.push_back(effect.message());
  }
  return absl::StrJoin(parts, " ");
}

Task<v1::Impact> ImpactOfDeletingVersion(amp::Upstream upstream, amp::DatasetRef version) {
  const auto list = co_await Try(VersionsIfAny(upstream, version));
  std::string hash;
  for (const v1::DatasetVersion& one : list.versions()) {
    if (one.version() == version.revision) hash = one.manifest_hash();
  }
  if (hash.empty()) co_return v1::Impact();
  if (hash == list.latest_hash()) {
    co_return AmpWouldRefuse(upstream, "CANNOT_DELETE_LATEST_VERSION",
                             version.ToString() + " holds the manifest of latest");
  }
  Effects effects(upstream);
  const Usage usage = co_await Try(ReadUsage(upstream, Readers::kAll));
  for (const Reader& reader : usage.readers) {
    if (reader.source.ToString() == version.ToString()) effects.AddOrphaned(reader);
  }
  const auto holders =
      std::count_if(list.versions().begin(), list.versions().end(),
                    [&hash](const auto& one) { return one.manifest_hash() == hash; });
  for (const v1::Job& job : usage.jobs) {
    if (holders > 1 || job.dataset() != version.Dataset() || job.manifest_hash() != hash) continue;
    effects.Add(v1::EFFECT_KIND_JOB_UNVERSIONED, version, &job,
                absl::StrCat("Job ", job.id(),
                             " goes on filling tables that no version holds. Stop "
                             "it if nothing needs them."),
                {Effects::EndingCommand(job)});
  }
  effects.impact.add_undo_commands(
      diagnosis::Command(upstream.name(), "datasets register", {version.ToString(), hash}));
  co_return std::move(effects.impact);
}

Task<v1::Impact> ImpactOfDeletingDataset(amp::Upstream upstream, amp::DatasetRef dataset) {
  const auto list = co_await Try(VersionsIfAny(upstream, dataset));
  if (list.versions().empty() && list.dev_hash().empty()) co_return v1::Impact();
  Effects effects(upstream);
  const Usage usage = co_await Try(ReadUsage(upstream, Readers::kAll));
  for (const Reader& reader : usage.readers) {
    if (reader.source.Dataset() == dataset.Dataset() &&
        reader.name.Dataset() != dataset.Dataset() && !reader.source_hash.empty()) {
      effects.AddOrphaned(reader);
    }
  }
  for (const v1::Job& job : usage.jobs) {
    if (job.dataset() != dataset.Dataset()) continue;
    effects.Add(v1::EFFECT_KIND_JOB_STRANDED, dataset.At(job.manifest_hash()), &job,
                absl::StrCat("Job ", job.id(), " runs on, and cannot be restarted. End it first."),
                {Effects::EndingCommand(job)});
  }
  std::map<std::string, std::vector<std::string>> clean_up;
  for (const v1::Revision& revision : co_await Try(amp::ListActiveRevisions(upstream))) {
    const v1::RevisionMetadata& table = revision.metadata();
    if (table.dataset_namespace() != dataset.ns || table.dataset_name() != dataset.name) continue;
    std::vector<std::string>& commands = clean_up[table.manifest_hash()];
    commands.push_back(
        diagnosis::Command(upstream.name(), "revisions deactivate",
                           {dataset.At(table.manifest_hash()).ToString(), table.table_name()}));
    commands.push_back(
        diagnosis::Command(upstream.name(), "revisions truncate", {absl::StrCat(revision.id())}));
  }
  for (const auto& [hash, commands] : clean_up) {
    if (co_await Try(IsHeldElsewhere(upstream, dataset.At(hash)))) continue;
    effects.Add(v1::EFFECT_KIND_STORAGE_STRANDED, dataset.At(hash), nullptr,
                absl::StrCat(commands.size() / 2, " table(s) of manifest ", hash.substr(0, 12),
                             " keep their files, and can then be neither deactivated nor "
                             "truncated. Do that first."),
                commands);
  }
  // Lowest first, so that `latest` ends at the highest.
  for (auto one = list.versions().rbegin(); one != list.versions().rend(); ++one) {
    effects.impact.add_undo_commands(
        diagnosis::Command(upstream.name(), "datasets register",
                           {dataset.At(one->version()).ToString(), one->manifest_hash()}));
  }
  co_return std::move(effects.impact);
}

Task<v1::Impact> ImpactOfReplacing(amp::Upstream upstream, amp::DatasetRef version,
                                   std::string manifest_json) {
  const std::string held = co_await Try(amp::HashOfVersion(upstream, version));
  if (held.empty()) co_return v1::Impact();
  const auto before = co_await Try(amp::DescribeDataset(upstream, version.At(held)));
  const json::Document manifest =
      co_await Try(upstream.ParseDocument("the manifest", manifest_json));
  const v1::SchemaDiff diff =
      diff::DiffSchemas(before->message.tables(), amp::DescribeTables(manifest.root()));
  co_await Try(manifest.status());
  if (diff.changes().empty()) co_return v1::Impact();

  Effects effects(upstream);
  const Usage usage = co_await Try(ReadUsage(upstream, Readers::kAll));
  for (const Reader& reader : usage.readers) {
    if (reader.source.ToString() != version.ToString()) continue;
    const auto described = co_await Try(amp::DescribeDataset(upstream, reader.pinned));
    const v1::DescribeDatasetResponse& sql = described->message;
    std::vector<std::string> lost;
    for (const v1::SchemaChange& change : diff.changes()) {
      if (!change.breaking()) continue;
      if (change.column().empty()) {
        if (inventory::ReadsTable(sql, reader.alias, change.table()))
          lost.push_back(change.table());
      } else if (inventory::UsesColumn(sql, reader.alias, change.table(), change.column())) {
        lost.push_back(absl::StrCat(change.table(), ".", change.column()));
      }
    }
    if (!lost.empty()) {
      effects.AddBroken(reader, absl::StrCat(" uses ", absl::StrJoin(lost, ", "),
                                             ", which the new manifest drops or changes, and ",
                                             Effects::FateOf(reader),
                                             ". Register the manifest as a new version instead."));
    } else if (reader.job.has_value()) {
      effects.Add(v1::EFFECT_KIND_READER_NEEDS_DEPLOY, reader.name, &*reader.job,
                  absl::StrCat(reader.name.ToString(),
                               " reads the old tables until it restarts, and "
                               "fails then unless ",
                               version.ToString(), " has been deployed again."),
                  {});
    }
  }
  effects.impact.add_undo_commands(diagnosis::Command(upstream.name(), "datasets register",
                                                      {version.ToString(), held, "--replace"}));
  co_return std::move(effects.impact);
}

Task<v1::Impact> ImpactOfDeactivating(amp::Upstream upstream, amp::TableRef table) {
  const auto dataset = co_await Try(amp::Resolve(upstream, table.dataset));
  const std::vector<v1::Revision> active = co_await Try(amp::ListActiveRevisions(upstream));
  const auto revision = std::find_if(active.begin(), active.end(), [&](const v1::Revision& one) {
    return one.metadata().manifest_hash() == dataset->manifest_hash() &&
           one.metadata().table_name() == table.table;
  });
  if (revision == active.end()) co_return v1::Impact();
  Effects effects(upstream);
  const Usage usage = co_await Try(ReadUsage(upstream, Readers::kWithJobs));
  for (const Reader& reader : usage.readers) {
    if (!co_await Try(MayHaveOpen(upstream, reader, *revision, active))) continue;
    effects.AddBroken(
        reader, absl::StrCat(" reads ", table.table, ": its job ", reader.job->id(),
                             " will stay RUNNING and stop advancing. Stop it first, and restart it "
                             "once the table is back."));
  }
  effects.impact.add_undo_commands(
      diagnosis::Command(upstream.name(), "revisions activate",
                         {absl::StrCat(revision->id()), table.dataset.ToString(), table.table}));
  co_return std::move(effects.impact);
}

Task<v1::Impact> ImpactOfRemovingRevision(amp::Upstream upstream, int64_t id, Files files) {
  const v1::Revision revision = co_await Try(amp::GetRevision(upstream, id));
  if (revision.active()) {
    co_return AmpWouldRefuse(upstream, "REVISION_IS_ACTIVE",
                             absl::StrCat("revision ", id, " is active: deactivate it first"));
  }
  Effects effects(upstream);
  const Usage usage = co_await Try(ReadUsage(upstream, Readers::kWithJobs));
  for (const v1::Job& job : usage.jobs) {
    if (job.id() != revision.writer() || job.status() == v1::JOB_STATUS_ERROR) continue;
    co_return AmpWouldRefuse(
        upstream, "WRITER_JOB_NOT_TERMINAL",
        absl::StrCat("job ", job.id(), " writes revision ", id, ": stop it first"));
  }
  const v1::RevisionMetadata& table = revision.metadata();
  std::vector<v1::Revision> active;
  if (!usage.readers.empty()) active = co_await Try(amp::ListActiveRevisions(upstream));
  for (const Reader& reader : usage.readers) {
    if (!co_await Try(MayHaveOpen(upstream, reader, revision, active))) continue;
    effects.AddBroken(
        reader, absl::StrCat(" may still read this revision of ", table.table_name(), ": its job ",
                             reader.job->id(),
                             " will stay RUNNING and never advance. "
                             "Stop it first, and restart it once the table is back."));
  }
  if (files == Files::kLeft) {
    const amp::DatasetRef pinned = MadeFor(revision);
    effects.Add(v1::EFFECT_KIND_STORAGE_STRANDED, pinned, nullptr,
                absl::StrCat("The files in ", revision.path(),
                             " stay in storage, where no call "
                             "lists them. Truncate the revision instead to delete them."),
                {diagnosis::Command(upstream.name(), "revisions truncate", {absl::StrCat(id)})});
    effects.impact.add_undo_commands(
        diagnosis::Command(upstream.name(), "revisions create",
                           {pinned.ToString(), table.table_name(), revision.path()}));
  }
  co_return std::move(effects.impact);
}

Task<v1::Impact> AssessChange(amp::Upstream upstream, GuardOptions options,
                              std::function<Task<v1::Impact>(amp::Upstream)> assess) {
  const call::Subcall part(upstream.scheduler(), upstream.call,
                           std::min(fleet::Cutoff(upstream, fleet::Patience::kHalf),
                                    upstream.scheduler().Now() + kLongestAssessment),
                           fleet::TooSlow(upstream));
  absl::StatusOr<v1::Impact> assessed = co_await assess(upstream.With(part.call()));
  co_await Try(upstream.call.cancellation.status());
  const absl::Status failure = assessed.status();
  v1::Impact impact = std::move(assessed).value_or(v1::Impact());
  if (!failure.ok()) {
    const bool is_refusal = absl::IsFailedPrecondition(failure) ||
                            call::HasReason(failure, "REVISION_NOT_FOUND") ||
                            call::HasReason(failure, reason::kDatasetNotFound);
    // Amp would refuse the write too, unless things change first. Then it would pass unguarded, so
    // a guarded write ends here.
    if (is_refusal && (options.validate_only || (options.protect_readers && !options.force))) {
      co_return failure;
    }
    // The message can name another team's dataset.
    impact.set_unknown(upstream.call.caller().ReadsAll() ? std::string(failure.message())
                                                         : call::InfoOf(failure).reason);
  }
  const std::string objection = Objection(impact);
  impact.set_needs_force(options.protect_readers && !objection.empty());
  if (!impact.needs_force() || options.force || options.validate_only) co_return impact;
  co_return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kWouldBreak,
      "nothing was changed, since protect_readers is set; force overrides it. " + objection);
}

}  // namespace ampgw::operations
