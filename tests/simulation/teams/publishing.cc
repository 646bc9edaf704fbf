// Nothing is published early, and a version is published once.
#include <limits>

#include "absl/strings/ascii.h"
#include "tests/simulation/teams/checks.h"

namespace ampgw::simulation::teams {
namespace {

constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();

bool Allows(const TeamCall& call, const char* reason) {
  return std::ranges::count(call.apply.allow(), reason) > 0;
}

const v1::ProjectDataset& SpecOf(const TeamCall& call, const std::string& dataset) {
  return *std::ranges::find(call.apply.project().datasets(), dataset.substr(dataset.find('/') + 1),
                            &v1::ProjectDataset::name);
}

bool HasRelativeEnd(const v1::ProjectDeploy& deploy) {
  return deploy.has_latest() || deploy.has_behind_head();
}

// Amp shows how far a table is only through the job that writes it.
bool HasUnknownHeight(const Holdings& holdings, const std::string& hash) {
  return std::ranges::any_of(holdings.tables, [&](const auto& table) {
    return table.first.first == hash && table.second.writer == 0;
  });
}

// What `table` must have to replace the manifest `old`.
uint64_t ServedHeight(const Holdings& holdings, const std::string& old, const std::string& table) {
  if (const uint64_t same = holdings.Height({old, table}); same > 0) return same;
  uint64_t lowest = kNoLimit;
  for (const auto& [name, other] : holdings.tables) {
    if (name.first == old && other.height > 0) lowest = std::min(lowest, other.height);
  }
  return lowest == kNoLimit ? 0 : lowest;
}

// The start of an apply's last look before the write that it has just made.
absl::Time LookedAt(const Ledger& ledger, const TeamCall& call) {
  absl::Time from = call.rpc->began_at;
  for (const size_t write : call.writes) {
    if (write < ledger.last() && ledger.moments()[write].published)
      from = ledger.moments()[write].at;
  }
  const absl::Time recently = ledger.cluster.Now() - kLastLook;
  return ledger.amp.Faultless(recently - kRecovery) ? std::max(from, recently) : from;
}

// The call's last reading of a manifest's progress before `time`.
std::optional<absl::Time> ReadingBefore(const TeamCall& call, const std::string& hash,
                                        absl::Time time) {
  if (!call.readings.contains(hash)) return std::nullopt;
  const std::vector<absl::Time>& times = call.readings.at(hash);
  const auto next = std::ranges::lower_bound(times, time);
  return next == times.begin() ? std::nullopt : std::optional(next[-1]);
}

// The earliest look at a source whose height a table may stop at, if it is judged at `time`: it has
// reached two earlier ones before, and none counts for longer than a lap.
absl::Time EarliestSourceLook(const TeamCall& call, const std::string& source, absl::Time time) {
  const absl::Time last = ReadingBefore(call, source, time).value_or(time);
  const absl::Time before = ReadingBefore(call, source, last).value_or(last);
  if (!call.readings.contains(source) || call.readings.at(source).size() < 3) return before;
  return std::min(before, std::max(call.readings.at(source)[2], time - kLongestLap));
}

// An apply's write that gives a version a manifest.
class Publication {
 public:
  Publication(const Ledger& ledger, const TeamCall& call, Reference version)
      : ledger_(ledger),
        call_(call),
        version_(std::move(version)),
        hash_(ledger.now().Resolve(version_)),
        content_(ledger.now().contents->at(hash_)),
        spec_(SpecOf(call, version_.first)),
        looked_at_(LookedAt(ledger, call)) {}

  void Check() const {
    const Holdings& before = ledger_.before(ledger_.last());
    const Reference latest = {version_.first, "latest"};
    for (const Reference& tag : {latest, version_}) {
      const std::string old = before.Resolve(tag);
      if (old.empty() || old == hash_ || ledger_.now().Resolve(tag) != hash_) continue;
      for (const auto& [table, reads] : content_.tables) CheckReplaced(tag, old, table);
      // With `replace`, the caller has chosen to change a version under its readers.
      if (tag == latest && before.Resolve(version_).empty()) CheckColumns(old);
    }
    // Readers have that data already.
    const auto is_published = [this](const Holdings& holdings) {
      const auto found = holdings.datasets.find(version_.first);
      return &holdings != &ledger_.now() && found != holdings.datasets.end() &&
             found->second.latest == hash_;
    };
    if (spec_.deploy().disabled() ||
        ledger_.Ever(ledger_.VisibleAt(call_.rpc->began_at), is_published)) {
      return;
    }
    for (const auto& [table, reads] : content_.tables) {
      CheckReady(table);
      if (!reads.empty()) CheckSources(table);
    }
  }

 private:
  // The most that the table has had since the look, unless the same replica has deleted it since.
  uint64_t Reached(const std::string& table) const {
    uint64_t reached = 0;
    for (size_t moment = ledger_.VisibleAt(looked_at_); moment <= ledger_.last(); ++moment) {
      const uint64_t height = ledger_.after(moment).Height({hash_, table});
      const TeamCall* author = ledger_.moments()[moment].author;
      const bool deleted_here = author != nullptr && author->retires() &&
                                author->rpc->replica == call_.rpc->replica &&
                                height < ledger_.before(moment).Height({hash_, table});
      reached = deleted_here && !ledger_.amp.Lagged(looked_at_) ? 0 : std::max(reached, height);
    }
    return reached;
  }

  void Expect(simulation::Check check, const std::string& table, uint64_t required,
              const std::string& why) const {
    ledger_.checker.Expect(check, Reached(table) >= required, call_.rpc->name, " published ",
                           Text(version_), " with ", table, " at height ", Reached(table), ", not ",
                           required, ": ", why);
  }

  bool has_end() const { return spec_.deploy().end_case() != v1::ProjectDeploy::END_NOT_SET; }

  // Each of its sources has the name or the hash of one of `old`'s.
  bool ReadsSameDatasets(const std::string& old) const {
    const Holdings& now = ledger_.now();
    return content_.derived() &&
           std::ranges::all_of(content_.dependencies, [&](const Reference& source) {
             return std::ranges::any_of(
                 now.contents->at(old).dependencies, [&](const Reference& earlier) {
                   return earlier.first == source.first || earlier.second == source.second ||
                          now.Resolve(earlier) == source.second;
                 });
           });
  }

  void CheckReplaced(const Reference& tag, const std::string& old, const std::string& table) const {
    if (Allows(call_, "WOULD_GO_BACK")) return;
    if (Allows(call_, "NOT_DEPLOYED") && spec_.deploy().disabled()) return;
    const bool may_be_unknown = spec_.has_ready() || Allows(call_, "HEIGHT_UNKNOWN") ||
                                (ReadsSameDatasets(old) && !spec_.deploy().disabled() &&
                                 (!has_end() || spec_.deploy().latest()));
    const absl::Time read_at =
        std::max(looked_at_, ReadingBefore(call_, old, ledger_.cluster.Now()).value_or(looked_at_));
    const bool knew_of_it = ledger_.MustKnow(
        call_, looked_at_, ledger_.last(), [&](const auto& at) { return at.Resolve(tag) == old; });
    uint64_t required = kNoLimit;
    for (size_t moment = ledger_.VisibleAt(knew_of_it ? read_at : looked_at_);
         moment < ledger_.last(); ++moment) {
      const Holdings& holdings = ledger_.after(moment);
      const std::string served = knew_of_it ? old : holdings.Resolve(tag);
      if (may_be_unknown && HasUnknownHeight(holdings, served)) return;
      required = std::min(required, ServedHeight(holdings, served, table));
    }
    if (required == 0) return;
    Expect("never-behind", table, required,
           absl::StrCat("it replaces ", old.substr(0, 8),
                        HasUnknownHeight(ledger_.now(), old) ? ", which has no job" : "",
                        spec_.has_ready() ? ", with ready" : "", has_end() ? ", with an end" : "",
                        spec_.deploy().disabled() ? ", undeployed" : ""));
  }

  void CheckSources(const std::string& table) const {
    const auto has_ended = [this](const Holdings& holdings) {
      return holdings.AnyJobOf(hash_, [](const SyncJob& job) { return job.status == "COMPLETED"; });
    };
    if (HasRelativeEnd(spec_.deploy()) && ledger_.Ever(ledger_.VisibleAt(looked_at_), has_ended)) {
      return;
    }
    uint64_t required = spec_.deploy().has_end_block() ? spec_.deploy().end_block() + 1 : kNoLimit;
    const absl::Time told_at = call_.caught_up_at.contains(version_.first)
                                   ? call_.caught_up_at.at(version_.first)
                                   : looked_at_;
    const absl::Time judged_at = ReadingBefore(call_, hash_, told_at).value_or(told_at);
    for (const auto& [source, name] : content_.tables.at(table)) {
      const std::string hash = ledger_.now().Resolve(source);
      const absl::Time from = EarliestSourceLook(call_, hash, judged_at);
      for (size_t moment = ledger_.VisibleAt(from); moment < ledger_.last(); ++moment) {
        const Holdings& holdings = ledger_.after(moment);
        const bool may_be_unknown = spec_.has_ready() || Allows(call_, "HEIGHT_UNKNOWN");
        if (may_be_unknown && HasUnknownHeight(holdings, hash)) return;
        required = std::min(required, holdings.Height({hash, name}));
      }
    }
    if (required > 0) Expect("never-behind-sources", table, required, "its sources had that");
  }

  void CheckReady(const std::string& table) const {
    uint64_t required = 1;
    if (spec_.deploy().has_end_block()) required = spec_.deploy().end_block() + 1;
    if (spec_.has_ready()) required = spec_.ready().block() + 1;
    Expect("ready-is-reached", table, required, "the project asks for that");
  }

  void CheckColumns(const std::string& old) const {
    const auto is_latest = [&](const Holdings& holdings) {
      return holdings.Resolve({version_.first, "latest"}) == old;
    };
    if (std::ranges::includes(content_.columns, ledger_.now().contents->at(old).columns) ||
        Allows(call_, "BREAKING_CHANGE") ||
        !ledger_.MustKnow(call_, looked_at_, ledger_.last(), is_latest)) {
      return;
    }
    const auto major = [](const std::string& version) { return std::stoi(version); };
    const Tags& tags = ledger_.before(ledger_.last()).datasets.at(version_.first);
    const bool raised = std::ranges::any_of(tags.versions, [&](const auto& version) {
      return version.second == old && major(version.first) != major(version_.second);
    });
    ledger_.checker.Expect("break-needs-major", raised, call_.rpc->name, " dropped a column in ",
                           Text(version_));
  }

  const Ledger& ledger_;
  const TeamCall& call_;
  const Reference version_;
  const std::string hash_;
  const Content& content_;
  const v1::ProjectDataset& spec_;
  const absl::Time looked_at_;
};

void CheckVersionStays(const Ledger& ledger, const TeamCall& call, const Reference& version) {
  if (call.apply.replace()) return;
  const auto exists = [&version](const Holdings& holdings) {
    return !holdings.Resolve(version).empty();
  };
  const bool moved = exists(ledger.before(ledger.last())) &&
                     ledger.MustKnow(call, LookedAt(ledger, call), ledger.last(), exists);
  ledger.checker.Expect("version-stays", !moved, call.rpc->name, " moved ", Text(version));
}

// A derived job's relative end is fixed when it starts, so by then its raw ancestors must have
// stopped catching up with the chain.
void CheckRelativeEnd(const Ledger& ledger, const TeamCall& call, const SyncJob& job) {
  if (!job.end || absl::ascii_isdigit(job.end->front()) || call.Removes({job.dataset, job.hash}))
    return;
  const auto planned =
      std::ranges::find(call.plan.datasets(), job.dataset, &v1::DatasetPlan::dataset);
  if (planned == call.plan.datasets().end() ||
      !HasRelativeEnd(SpecOf(call, job.dataset).deploy())) {
    return;
  }
  for (const std::string& root : ledger.now().NeedsOf(job.hash).roots) {
    const TableName blocks = {root, "blocks"};
    const size_t from = ledger.VisibleAt(LookedAt(ledger, call) - kSourceLook);
    const auto is_backfilling = [&](const Holdings& holdings) {
      return holdings.Height(blocks) + kNearHead < holdings.head &&
             holdings.AnyJobOf(root, [](const SyncJob& one) { return one.status == "RUNNING"; });
    };
    const uint64_t gain = ledger.now().Height(blocks) - ledger.after(from).Height(blocks);
    // It may have begun its backfill during that time.
    size_t began = from;
    while (began < ledger.last() && ledger.after(began).Height(blocks) == 0) ++began;
    ledger.checker.Expect("relative-end-waits", gain == 0 || !ledger.Always(began, is_backfilling),
                          call.rpc->name, " deployed ", job.dataset, " while its source was at ",
                          ledger.now().Height(blocks), " of ", ledger.now().head);
  }
}

bool WasToldOk(const TeamCall& call) {
  return call.status().ok() && !absl::IsCancelled(call.rpc->interruption);
}

// Of two calls that are OK, one wrote over the version that the other had set.
void CheckOneWins(const Ledger& ledger, const TeamCall& call, const TeamCall& other) {
  for (const size_t ours : call.writes) {
    const std::optional<Reference>& version = ledger.moments()[ours].published;
    if (!version) continue;
    for (const size_t theirs : other.writes) {
      if (ledger.moments()[theirs].published != version) continue;
      const auto [first, second] = std::minmax(ours, theirs);
      const std::string hash = ledger.after(first).Resolve(*version);
      if (ledger.before(second).Resolve(*version) != hash ||
          ledger.moments()[second].author->apply.replace() ||
          ledger.amp.Lagged(ledger.moments()[first].at)) {
        continue;
      }
      ledger.checker.Expect("one-publish-wins", !WasToldOk(call) || !WasToldOk(other),
                            call.rpc->name, " and ", other.rpc->name, " both published ",
                            Text(*version));
    }
  }
}

// Only the job that has the tables reports on them.
bool IsBeingFilled(const Holdings& holdings, const std::string& hash) {
  for (const auto& [name, table] : holdings.tables) {
    if (name.first == hash && table.writer != 0) return holdings.jobs.at(table.writer).alive();
  }
  return holdings.AnyJobOf(hash, &SyncJob::alive);
}

// A job that was stopped and deployed again within the grace has not settled.
void CheckFailedWait(const Ledger& ledger, const TeamCall& call, const v1::ProjectStep& step) {
  const std::string& hash = step.manifest_hash();
  const auto has_ended = [&hash](const Holdings& holdings) {
    return !holdings.AnyJobOf(hash, [](const SyncJob&) { return true; }) ||
           holdings.AnyJobOf(hash, [](const SyncJob& job) {
             return job.status == "FATAL" || job.status == "COMPLETED" || job.status == "CANCELLED";
           });
  };
  const absl::Time now = ledger.cluster.Now();
  if (!ledger.amp.Faultless(now - kResumeGrace - kRecovery) ||
      ledger.Ever(ledger.At(now - kResumeGrace), has_ended)) {
    return;
  }
  // The diagnosis takes a moment, so a job may run again by now.
  const auto& moments = ledger.moments();
  absl::Duration longest;
  absl::Time idle_since = absl::InfinitePast();
  for (size_t index = 0; index < moments.size(); ++index) {
    const absl::Time until = index == ledger.last() ? now : moments[index + 1].at;
    if (IsBeingFilled(moments[index].holdings, hash)) idle_since = until;
    if (until >= now - kLongestDiagnosis) longest = std::max(longest, until - idle_since);
  }
  ledger.checker.Expect("restart-spares-wait", longest >= kResumeGrace, call.rpc->name,
                        " gave up on ", step.dataset(), ": ", step.error().message());
}

}  // namespace

void CheckPublishing(const Ledger& ledger, const TeamCall& call) {
  const std::optional<Reference>& version = ledger.moments().back().published;
  if (version) CheckVersionStays(ledger, call, *version);
  if (call.kind != TeamCall::Kind::kApply) return;
  if (version) Publication(ledger, call, *version).Check();
  for (const auto& [id, job] : ledger.now().jobs) {
    if (!ledger.before(ledger.last()).jobs.contains(id)) CheckRelativeEnd(ledger, call, job);
  }
}

void CheckPublished(const Ledger& ledger, const TeamCall& call) {
  for (const TeamCall& other : ledger.calls()) {
    if (&other != &call && other.rpc->call->done()) CheckOneWins(ledger, call, other);
  }
}

void CheckWait(const Ledger& ledger, const TeamCall& call, const v1::ProjectStep& step) {
  if (step.error().reason() == "SETTLED_SHORT") CheckFailedWait(ledger, call, step);
}

}  // namespace ampgw::simulation::teams
