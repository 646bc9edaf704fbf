#include "sim/materialize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "sim/lifecycle.h"
#include "sim/sources.h"
#include "sim/text.h"

namespace ampsim {
namespace {

constexpr absl::Duration kProviderPatience = absl::Seconds(150);
constexpr const char* kImpliedProviderUrl = "http://127.0.0.1:8545";
constexpr const char* kNoClient = "Failed to create block stream client for dataset";
constexpr const char* kNoEndBlock = "Failed to resolve end block";

// Amp's errors show a URL without its user part, but with its path and query.
std::string WithoutUserPart(std::string url) {
  const size_t scheme_end = url.find("://");
  if (scheme_end == std::string::npos) return url;
  const size_t host = scheme_end + 3;
  const size_t at = url.find('@', host);
  if (at < url.find('/', host)) url.erase(host, at + 1 - host);
  return url;
}

// One step of one attempt. A check that returns false has ended the attempt, or this step.
class Materializer {
 public:
  Materializer(World& world, Job& job, Worker& worker)
      : world_(world), job_(job), worker_(worker) {}

  bool Step(absl::Duration span) {
    if (job_.attempt.worker_run != worker_.run && !Begin()) return true;
    if (job_.spec.kind == kRawJob && !ReachProvider()) return true;
    std::optional<BlockRange> available = AvailableBlocks();
    if (!available) return false;
    if (!ResolveEndBlock(*available) || !OpenBlocksTables()) return true;
    if (!LimitToBlocksTables(*available)) return false;
    if (job_.spec.kind == kRawJob && job_.spec.writers == 0) {
      Transition(world_, job_, kFatal,
                 {"PANIC", R"(task panicked with message "attempt to divide by zero")", {}});
      return true;
    }
    return Fill(*available, span);
  }

 private:
  const Features& features() const { return world_.settings.features; }

  bool Fail(const char* status, JobError error) {
    if (!features().specific_errors) {
      error.stack_trace.insert(error.stack_trace.begin(), error.message);
      error.message = job_.spec.kind == kRawJob ? "Failed to materialize raw dataset"
                                                : "Failed to materialize derived dataset";
    }
    Transition(world_, job_, status, error);
    return false;
  }

  bool Begin() {
    job_.attempt = {};
    job_.attempt.worker_run = worker_.run;
    if (!job_.manifest) {
      return Fail(kFatal, {"GET_DATASET", "Failed to get dataset", {"manifest not found"}});
    }
    if (!SurvivesPlannedFailure(std::nullopt)) return false;
    if (!TablesOfJob(world_, job_).empty()) return FindSources();
    Transition(world_, job_, kCompleted);
    return false;
  }

  // The failure that a test ordered for the start of this attempt, or for a block.
  PlannedFailure* NextPlannedFailure(bool at_a_block) {
    for (PlannedFailure& failure : world_.failures) {
      const bool is_mine =
          failure.dataset.empty() || failure.dataset == job_.spec.dataset.Dataset();
      if (is_mine && failure.remaining > 0 && failure.at_block.has_value() == at_a_block) {
        return &failure;
      }
    }
    return nullptr;
  }

  bool SurvivesPlannedFailure(std::optional<uint64_t> height) {
    PlannedFailure* failure = NextPlannedFailure(height.has_value());
    if (failure == nullptr || height < failure->at_block) return true;
    --failure->remaining;
    Transition(world_, job_, failure->status, failure->error);
    return false;
  }

  bool FindSources() {
    if (!job_.manifest->IsDerived()) return true;
    Sources sources = FindNamedSources(world_, job_);
    job_.attempt.sources = std::move(sources.revisions);
    return !sources.error || Fail(kFatal, *sources.error);
  }

  bool OpenBlocksTables() {
    if (job_.attempt.blocks_tables) return true;
    Sources tables = FindBlocksTables(world_, job_);
    job_.attempt.blocks_tables = std::move(tables.revisions);
    return !tables.error || Fail(kFatal, *tables.error);
  }

  // A query takes only the blocks that its blocks tables have too. False while one has none.
  bool LimitToBlocksTables(BlockRange& available) {
    for (const int64_t id : job_.attempt.blocks_tables.value_or(std::vector<int64_t>())) {
      const BlockRange* synced = SyncedRangeOf(id);
      if (synced == nullptr) return false;
      available.last = std::min(available.last, synced->last);
    }
    return true;
  }

  const BlockRange* SyncedRangeOf(int64_t id) {
    const Revision* revision = world_.db.storage.Find(id);
    return revision == nullptr ? nullptr : revision->SyncedRange();
  }

  // Amp's writer has one file for each of the manifest's tables, and panics if a block brings rows
  // for any other table, or if it closes a file that has no blocks.
  void PanicInWriter() {
    Fail(kFatal, {"PARTITION_TASK",
                  "Partition task failed",
                  {R"(task panicked with message "called `Option::unwrap()` on a `None` value")"}});
  }

  std::optional<std::string> ProviderUrl() {
    if (worker_.providers.empty()) worker_.providers = world_.providers;
    for (const auto& [name, provider] : worker_.providers) {
      if (job_.spec.provider.value_or(name) != name) continue;
      if (provider["kind"] != job_.manifest->kind) continue;
      if (provider.value("network", Json()) != job_.manifest->network) continue;
      const Json* url = Optional(provider, "url");
      return url != nullptr && url->is_string() ? url->get<std::string>() : kImpliedProviderUrl;
    }
    if (world_.settings.require_provider) return std::nullopt;
    return kImpliedProviderUrl;
  }

  bool ReachProvider() {
    const std::optional<std::string> url = ProviderUrl();
    if (!url) return FailForLackOfProvider();
    const Chain& chain = world_.settings.chain;
    std::optional<absl::Time>& silent_since = job_.attempt.provider_silent_since;
    if (chain.up && (chain.url.empty() || chain.url == *url)) {
      silent_since.reset();
      return true;
    }
    if (absl::StartsWith(*url, "ws")) {
      return Fail(kError, {"CREATE_BLOCK_STREAM_CLIENT",
                           kNoClient,
                           {"failed to create EVM RPC client", "provider error",
                            "IO error: Connection refused (os error 111)",
                            "IO error: Connection refused (os error 111)",
                            "Connection refused (os error 111)"}});
    }
    if (!silent_since) silent_since = world_.now;
    if (world_.now - *silent_since < kProviderPatience) return false;
    return Fail(kError, {"RESOLVE_END_BLOCK",
                         kNoEndBlock,
                         {"failed to fetch latest block: error sending request for url (" +
                          WithoutUserPart(*url) + ")"}});
  }

  bool FailForLackOfProvider() {
    const std::string cause = absl::StrCat(" provider found for kind '", job_.manifest->kind,
                                           "' and network '", job_.manifest->network, "'");
    if (features().provider_retry) return Fail(kError, {"PROVIDER_NOT_FOUND", "No" + cause, {}});
    return Fail(kFatal, {"CREATE_BLOCK_STREAM_CLIENT", kNoClient, {"no" + cause}});
  }

  // What the chain, or every source table, has. `first` may lie above `last`.
  std::optional<BlockRange> AvailableBlocks() {
    BlockRange available;
    available.first = job_.manifest->start_block;
    available.last = job_.attempt.sources.empty() ? world_.settings.chain.Head(world_.now)
                                                  : std::numeric_limits<uint64_t>::max();
    for (const int64_t id : job_.attempt.sources) {
      const BlockRange* synced = SyncedRangeOf(id);
      if (synced == nullptr) return std::nullopt;
      available.first = std::max(available.first, synced->first);
      available.last = std::min(available.last, synced->last);
    }
    return available;
  }

  bool ResolveEndBlock(const BlockRange& available) {
    if (!job_.spec.end_block || job_.attempt.end_block) return true;
    uint64_t end = available.last;
    if (const std::optional<int64_t> number = ParseInteger(*job_.spec.end_block)) {
      const auto bits = static_cast<uint64_t>(*number);
      // As in Amp, an end below block 0 wraps round, and is never reached.
      end = *number >= 0 ? bits : end + bits;
    }
    if (end < available.first) {
      return Fail(kFatal, {"RESOLVE_END_BLOCK",
                           kNoEndBlock,
                           {absl::StrCat("end block (", end, ") is less than start block (",
                                         available.first, ")")}});
    }
    job_.attempt.end_block = end;
    // A query ends with the batch that has its end block, and such a table gets no batch.
    for (const Revision* table : ActiveTables()) {
      job_.attempt.began_past_end |= job_.spec.kind == kDerivedJob && !table->ranges.empty() &&
                                     table->ranges.front().last >= end;
    }
    return true;
  }

  uint64_t TakeBlockBudget(absl::Duration span) {
    double& credit = job_.attempt.block_credit;
    credit += world_.settings.blocks_per_second * absl::ToDoubleSeconds(span);
    const double whole = std::floor(credit + 1e-9);
    credit -= whole;
    return static_cast<uint64_t>(whole);
  }

  // A job goes on writing to tables that another job has taken over.
  std::vector<Revision*> ActiveTables() {
    std::vector<Revision*> tables;
    for (const std::string& name : TablesOfJob(world_, job_)) {
      if (Revision* table = world_.db.storage.Active({job_.manifest->hash, name})) {
        tables.push_back(table);
      }
    }
    return tables;
  }

  bool Fill(const BlockRange& available, absl::Duration span) {
    const std::optional<uint64_t> end = job_.attempt.end_block;
    const PlannedFailure* failure = NextPlannedFailure(/*at_a_block=*/true);
    const Chain& chain = world_.settings.chain;
    uint64_t wanted = std::min(available.last, end.value_or(available.last));
    const bool ends_on_skipped = wanted == end && chain.skipped_slots.contains(wanted);
    // A query's last batch waits for the block that has its end's number.
    if (ends_on_skipped && job_.spec.kind != kRawJob) return false;
    if (failure != nullptr) wanted = std::min(wanted, *failure->at_block);
    // Files begin and end on blocks. Their hashes link them into one range across skipped slots.
    const uint64_t first = chain.BlockFrom(available.first);
    const uint64_t last = chain.BlockUpTo(wanted);

    const uint64_t budget = TakeBlockBudget(span);
    std::vector<Revision*> tables = ActiveTables();
    const auto has_gap = [&](const Revision* table) {
      return table->FirstGap(first, last).has_value();
    };
    if (std::any_of(tables.begin(), tables.end(), has_gap) &&
        LacksATableOfItsKind(*job_.manifest, features())) {
      PanicInWriter();
      return true;
    }
    const auto gets_no_rows = [&](const Revision* table) {
      return has_gap(table) && IsForeignToItsKind(*job_.manifest, table->table);
    };
    const bool has_empty_file = std::erase_if(tables, gets_no_rows) > 0;
    bool had_work = false;
    for (Revision* table : tables) {
      std::optional<BlockRange> gap = table->FirstGap(first, last);
      had_work |= gap.has_value();
      if (!gap || budget == 0) continue;
      gap->last =
          std::min(gap->last, chain.BlockFrom(gap->first + std::min(gap->Blocks(), budget) - 1));
      gap->last_block_time = world_.TimeOfBlock(gap->last);
      world_.db.storage.Write(*table, *gap, world_.now);
    }

    const auto all_reach = [&](uint64_t block) {
      const auto lacks = [&](const Revision* table) {
        return table->FirstGap(first, block).has_value();
      };
      return !tables.empty() && std::none_of(tables.begin(), tables.end(), lacks);
    };
    if (all_reach(last) && !SurvivesPlannedFailure(wanted)) return true;
    // A pass that finds only skipped slots missing also closes a file that has no blocks.
    if (all_reach(last) && (has_empty_file || ends_on_skipped || first != available.first)) {
      PanicInWriter();
      return true;
    }
    if (!end || !all_reach(*end) || job_.attempt.began_past_end)
      return had_work && world_.settings.blocks_per_second > 0;
    Transition(world_, job_, kCompleted);
    return true;
  }

  World& world_;
  Job& job_;
  Worker& worker_;
};

}  // namespace

void OpenTables(World& world, const Job& job) {
  const std::vector<std::string> tables = TablesOfJob(world, job);
  if (tables.empty()) return;
  if (world.db.catalog.AncestryOf(job.spec.dataset).missing) {
    ActiveOrNewTable(world, job, tables.front());
  } else {
    ClaimTables(world, job);
  }
}

bool Materialize(World& world, Job& job, Worker& worker, absl::Duration span) {
  return Materializer(world, job, worker).Step(span);
}

}  // namespace ampsim
