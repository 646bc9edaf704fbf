#include "server/operations/impact.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/jobs.h"
#include "server/amp/schema.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/diagnosis/actions.h"
#include "server/diff/schema_diff.h"
#include "server/fleet/fan_out.h"
#include "server/inventory/readers.h"
#include "server/inventory/sql_use.h"

namespace ampgw::operations {
namespace {

using diagnosis::AddUndoAction;
using diagnosis::OnRevision;
using inventory::Inventory;
using inventory::Link;
using inventory::Reach;
using inventory::Reader;

constexpr absl::Duration kLongestAssessment = absl::Seconds(20);

const v1::Job* IfUnsettled(const v1::Job* job) {
  return job != nullptr && !amp::IsSettled(job->status()) ? job : nullptr;
}

// Amp ignores a stop of a job in ERROR.
v1::Action Ending(const v1::Job& job) {
  return diagnosis::OnJob(
      job.status() == v1::JOB_STATUS_ERROR ? v1::ACTION_KIND_DELETE_JOB : v1::ACTION_KIND_STOP_JOB,
      job);
}

class Effects {
 public:
  explicit Effects(const amp::Upstream& upstream) : view_(upstream.call.view()) {}

  // What belongs to a namespace that the caller may not read is left out.
  void Add(v1::EffectKind kind, const amp::DatasetRef& dataset, const v1::Job* job,
           const std::string& message, const diagnosis::Actions& actions = {}) {
    if (!view_.Shows(dataset.ns)) return;
    v1::Effect& effect = *impact.add_effects();
    effect.set_kind(kind);
    effect.set_dataset(dataset.ToString());
    if (job != nullptr) *effect.mutable_job() = amp::RefOf(*job);
    effect.set_message(message);
    diagnosis::AddActions(actions, effect);
  }

  // `rest` follows the reader's name. A reader counts once, however many aliases it has.
  void AddBroken(const Reader& reader, const std::string& rest) {
    if (!broken_.insert(reader.name.At(reader.hash).ToString()).second) return;
    if (!view_.Shows(reader.name.ns)) impact.set_hidden_readers(impact.hidden_readers() + 1);
    Add(v1::EFFECT_KIND_READER_BROKEN, reader.name, IfUnsettled(reader.job),
        absl::StrCat(reader.name.ToString(), rest));
  }

  // For those that depend on a version which is removed.
  void AddOrphans(const std::vector<Reader>& readers) {
    for (const Reader& reader : readers) {
      AddBroken(reader, absl::StrCat(Reads(reader, reader.link.source.ToString()),
                                     ", so its queries will fail at once, and ", FateOf(reader),
                                     ". Move it to another version, or retire it, first."));
    }
  }

  static std::string Reads(const Reader& reader, const std::string& what) {
    return absl::StrCat(" reads ", what,
                        reader.hash == reader.link.reader ? "" : " through another dataset");
  }

  static std::string FateOf(const Reader& reader) {
    return IfUnsettled(reader.job) != nullptr
               ? absl::StrCat("its job ", reader.job->id(), " will fail at its next start")
               : "it can then not be deployed";
  }

  v1::Impact impact;

 private:
  const call::View view_;
  std::set<std::string> broken_;
};

absl::Status AmpWouldRefuse(const amp::Upstream& upstream, const char* code,
                            const std::string& message) {
  return call::Error(
      absl::StatusCode::kFailedPrecondition,
      {.reason = code, .domain = std::string(call::kAmpDomain), .controller = upstream.name()},
      message);
}

std::vector<Link> LinksNaming(const Inventory& held, const amp::DatasetRef& version) {
  std::vector<Link> links = held.LinksTo(held.HashOf(version));
  std::erase_if(links,
                [&](const Link& link) { return link.source.ToString() != version.ToString(); });
  return links;
}

// The columns and tables that `diff` takes from the manifest that has `link`.
Task<std::vector<std::string>> FindLosses(const Inventory& held, amp::Upstream upstream, Link link,
                                          const v1::SchemaDiff& diff) {
  std::vector<std::string> lost;
  if (!diff.breaking()) co_return lost;
  const amp::Shared<amp::Content> content = held.At(link.reader).content;
  const auto described = co_await Try(amp::DescribeDataset(
      upstream, inventory::RefTo(*held.NamesOf(link.reader).begin(), link.reader)));
  for (const v1::SchemaChange& change : diff.changes()) {
    if (!change.breaking()) continue;
    if (change.column().empty()) {
      if (inventory::ReadsTable(*content, link.alias, change.table()))
        lost.push_back(change.table());
    } else if (inventory::UsesColumn(described->message, link.alias, change.table(),
                                     change.column())) {
      lost.push_back(absl::StrCat(change.table(), ".", change.column()));
    }
  }
  co_return lost;
}

// All that is under one hash, as it is now, and who reads it.
Task<void> ReadUseOfTables(inventory::Loader& loader, amp::Upstream upstream,
                           amp::DatasetRef pinned) {
  co_await Try(loader.ReadTables(upstream));
  co_await Try(loader.held().tables_listed);
  co_await Try(loader.ReadReaders(upstream));
  co_await Try(loader.ReadContents(upstream, std::vector{pinned}));
  co_return co_await loader.Refresh(upstream, pinned);
}

void AddReadersOfTable(const Inventory& held, const v1::Revision& table, Effects& effects) {
  const std::string what = table.active() ? table.metadata().table_name()
                                          : "this revision of " + table.metadata().table_name();
  for (const Reader& reader : inventory::ReadersOfTable(held, table, Reach::kAll)) {
    const bool named = inventory::ReadsTable(*held.At(reader.link.reader).content,
                                             reader.link.alias, table.metadata().table_name());
    effects.AddBroken(
        reader,
        absl::StrCat(named ? Effects::Reads(reader, what)
                           : absl::StrCat(" needs ", what, ", which every derived job reads"),
                     ", so it will stop advancing, and ", Effects::FateOf(reader),
                     ". Restart it once the table is back."));
  }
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

Task<v1::Impact> ImpactOfDeletingVersion(inventory::Loader& loader, amp::Upstream upstream,
                                         amp::DatasetRef version) {
  const Inventory& held = loader.held();
  co_await Try(loader.ReadDataset(upstream, version));
  const std::string hash = held.HashOf(version);
  if (hash.empty()) co_return v1::Impact();
  if (hash == held.VersionsOf(version.Dataset()).latest_hash()) {
    co_return AmpWouldRefuse(upstream, "CANNOT_DELETE_LATEST_VERSION",
                             version.ToString() + " holds the manifest of latest");
  }
  co_await Try(loader.ReadReaders(upstream));

  Effects effects(upstream);
  effects.AddOrphans(inventory::FindReaders(held, LinksNaming(held, version), Reach::kAll));
  const v1::Job* job = IfUnsettled(held.OwnSyncJob(version.At(hash)));
  if (job != nullptr && held.VersionsHolding(version.At(hash)).size() == 1) {
    effects.Add(
        v1::EFFECT_KIND_JOB_UNVERSIONED, version, job,
        absl::StrCat(
            "Job ", job->id(),
            " goes on filling tables that no version holds. Stop it if nothing needs them."),
        {Ending(*job)});
  }
  AddUndoAction(diagnosis::Register(upstream.name(), version, hash), effects.impact);
  co_return std::move(effects.impact);
}

Task<v1::Impact> ImpactOfDeletingDataset(inventory::Loader& loader, amp::Upstream upstream,
                                         amp::DatasetRef dataset) {
  const Inventory& held = loader.held();
  const std::string name = dataset.Dataset();
  co_await Try(loader.ReadDataset(upstream, dataset));
  if (!held.Exists(name)) co_return v1::Impact();
  co_await Try(loader.ReadReaders(upstream));
  co_await Try(loader.ReadTables(upstream));
  co_await Try(held.tables_listed);

  Effects effects(upstream);
  effects.AddOrphans(inventory::FindReaders(held, held.LinksThrough(name), Reach::kAll, name));
  // One action avoids them all, so only the first has it.
  std::vector retire = {
      diagnosis::OnDataset(v1::ACTION_KIND_RETIRE_DATASET, upstream.name(), name)};
  for (const std::string& hash : held.AllHashesOf(name)) {
    if (const v1::Job* job = IfUnsettled(held.OwnSyncJob(dataset.At(hash)))) {
      effects.Add(v1::EFFECT_KIND_JOB_STRANDED, dataset.At(hash), job,
                  absl::StrCat("Job ", job->id(),
                               " runs on, and cannot be restarted. Retire the dataset instead."),
                  std::exchange(retire, {}));
    }
    const inventory::Entry& entry = held.At(hash);
    if (entry.HasActiveTables() && entry.holders.size() == entry.holders.count(name)) {
      effects.Add(
          v1::EFFECT_KIND_STORAGE_STRANDED, dataset.At(hash), nullptr,
          absl::StrCat(
              "The tables of manifest ", amp::ShortHash(hash),
              " keep their files, which no name then leads to. Retire the dataset instead."),
          std::exchange(retire, {}));
    }
  }
  // Lowest first, so that `latest` ends at the highest.
  const auto& versions = held.VersionsOf(name).versions();
  for (auto one = versions.rbegin(); one != versions.rend(); ++one) {
    AddUndoAction(
        diagnosis::Register(upstream.name(), dataset.At(one->version()), one->manifest_hash()),
        effects.impact);
  }
  co_return std::move(effects.impact);
}

Task<v1::Impact> ImpactOfReplacing(inventory::Loader& loader, amp::Upstream upstream,
                                   amp::DatasetRef version, std::string manifest_json) {
  const Inventory& held = loader.held();
  co_await Try(loader.ReadDataset(upstream, version));
  const amp::DatasetRef old = version.At(held.HashOf(version));
  if (old.revision.empty()) co_return v1::Impact();
  const auto before = co_await Try(amp::DescribeDataset(upstream, old));
  const auto stored = co_await Try(inventory::ContentOf(upstream, old));
  const json::Document manifest =
      co_await Try(upstream.ParseDocument("the manifest", manifest_json));
  const v1::SchemaDiff diff =
      diff::DiffSchemas(before->message.tables(), amp::DescribeTables(manifest.root()));
  const amp::Content content = amp::ReadContent(manifest.root());
  co_await Try(manifest.status());
  if (content.dependencies == stored->dependencies && amp::Differences(*stored, content).empty()) {
    co_return v1::Impact();
  }
  co_await Try(loader.ReadReaders(upstream));

  Effects effects(upstream);
  for (const Link& link : LinksNaming(held, version)) {
    const std::vector<std::string> lost = co_await Try(FindLosses(held, upstream, link, diff));
    const std::vector<Reader> readers = lost.empty()
                                            ? inventory::UsersOf(held, link.reader)
                                            : inventory::FindReaders(held, {link}, Reach::kAll);
    for (const Reader& reader : readers) {
      if (!lost.empty()) {
        effects.AddBroken(
            reader,
            absl::StrCat(Effects::Reads(reader, absl::StrJoin(lost, ", ")),
                         ", which the new manifest drops or changes, and ", Effects::FateOf(reader),
                         ". Register the manifest as a new version instead."));
      } else if (IfUnsettled(reader.job) != nullptr) {
        effects.Add(v1::EFFECT_KIND_READER_NEEDS_DEPLOY, reader.name, reader.job,
                    absl::StrCat(reader.name.ToString(),
                                 " reads the old tables until it restarts, and fails then unless ",
                                 version.ToString(), " has been deployed again."));
      }
    }
  }
  AddUndoAction(diagnosis::Register(upstream.name(), version, old.revision, /*replace=*/true),
                effects.impact);
  co_return std::move(effects.impact);
}

Task<v1::Impact> ImpactOfDeactivating(inventory::Loader& loader, amp::Upstream upstream,
                                      amp::TableRef table) {
  const Inventory& held = loader.held();
  co_await Try(ReadUseOfTables(loader, upstream, table.dataset));
  Effects effects(upstream);
  for (const v1::Revision& revision : held.DeploymentOf(table.dataset).revisions) {
    if (revision.metadata().table_name() != table.table) continue;
    for (const Reader& user : inventory::UsersOf(held, table.dataset.revision)) {
      if (user.name.Dataset() == table.dataset.Dataset()) continue;
      effects.AddBroken(user,
                        absl::StrCat(" has the same manifest, and loses ", table.table, " too."));
    }
    AddReadersOfTable(held, revision, effects);
    AddUndoAction(OnRevision(v1::ACTION_KIND_ACTIVATE_REVISION, revision, table.dataset),
                  effects.impact);
  }
  co_return std::move(effects.impact);
}

Task<v1::Impact> ImpactOfRemovingRevision(inventory::Loader& loader, amp::Upstream upstream,
                                          int64_t id, Files files) {
  const Inventory& held = loader.held();
  const v1::Revision revision = co_await Try(amp::GetRevision(upstream, id));
  if (revision.active()) {
    co_return AmpWouldRefuse(upstream, "REVISION_IS_ACTIVE",
                             absl::StrCat("revision ", id, " is active: deactivate it first"));
  }
  const amp::DatasetRef pinned = amp::MadeFor(revision);
  if (amp::ParseDataset(pinned.ToString(), amp::RevisionRule::kVersionOrHash).ok()) {
    co_await Try(ReadUseOfTables(loader, upstream, pinned));
  }
  const auto& jobs = held.At(pinned.revision).jobs;
  if (const auto writer = jobs.find(revision.writer());
      writer != jobs.end() && IfUnsettled(&writer->second) != nullptr &&
      writer->second.status() != v1::JOB_STATUS_ERROR) {
    co_return AmpWouldRefuse(
        upstream, "WRITER_JOB_NOT_TERMINAL",
        absl::StrCat("job ", writer->first, " writes revision ", id, ": stop it first"));
  }

  Effects effects(upstream);
  AddReadersOfTable(held, revision, effects);
  if (files == Files::kLeft) {
    effects.Add(v1::EFFECT_KIND_STORAGE_STRANDED, pinned, nullptr,
                absl::StrCat("The files in ", revision.path(),
                             " stay in storage, where no call lists them. Truncate the revision "
                             "instead to delete them."),
                {OnRevision(v1::ACTION_KIND_TRUNCATE_REVISION, revision, pinned)});
    AddUndoAction(OnRevision(v1::ACTION_KIND_CREATE_REVISION, revision, pinned), effects.impact);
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
    // The write could not have been sent either, and `force` would be the wrong advice.
    const bool unreachable = call::HasReason(failure, reason::kControllerDown) ||
                             call::HasReason(failure, reason::kControllerBusy) ||
                             absl::IsUnauthenticated(failure);
    // The failure can be about another team's reader.
    const absl::Status told = upstream.call.view().whole() ? failure : call::Unnamed(failure);
    if (unreachable && options.protect_readers && !options.force) co_return told;
    impact.set_unknown(std::string(told.message()));
  }
  const std::string objection = Objection(impact);
  impact.set_needs_force(options.protect_readers && !objection.empty());
  if (!impact.needs_force() || options.force || options.validate_only) co_return impact;
  co_return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kWouldBreak,
      "nothing was changed, since protect_readers is set; force overrides it. " + objection);
}

}  // namespace ampgw::operations
