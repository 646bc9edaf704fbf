// Nothing in use is deleted, and a retire does what it says.

#include "tests/simulation/teams/checks.h"

namespace ampgw::simulation::teams {
namespace {

// What one write took away.
struct Loss {
  Loss(const Holdings& before, const Holdings& after) {
    for (const auto& [name, tags] : before.datasets) {
      for (const auto& [version, hash] : tags.versions) {
        if (after.Resolve({name, version}).empty()) references.emplace_back(name, version);
      }
    }
    std::ranges::set_difference(before.links, after.links, std::back_inserter(references));
    for (const auto& [name, table] : before.tables) {
      if (!after.tables.contains(name)) tables.push_back(name);
    }
    for (const auto& [id, hash] : before.revisions) {
      if (!after.revisions.contains(id)) revisions.push_back(id);
    }
    for (const auto& [id, job] : before.jobs) {
      if (!after.jobs.contains(id)) jobs.push_back(id);
    }
  }

  bool empty() const {
    return references.empty() && tables.empty() && revisions.empty() && jobs.empty();
  }

  std::vector<Reference> references;
  // Deactivated.
  std::vector<TableName> tables;
  std::vector<int64_t> revisions;
  std::vector<int64_t> jobs;
};

bool TookSomething(const Ledger& ledger, size_t write) {
  return !Loss(ledger.before(write), ledger.after(write)).empty();
}

// A write that took something away without `force`.
class Removal {
 public:
  Removal(const Ledger& ledger, const TeamCall& call, const Loss& loss)
      : ledger_(ledger),
        call_(call),
        loss_(loss),
        before_(ledger.before(ledger.last())),
        checked_at_(RemovalCheckedAt(ledger, call, ledger.last())) {}

  void Check() const {
    for (const Reference& reference : loss_.references) {
      CheckReaders("read-version-stays", Text(reference),
                   [&](const Needs& needs) { return needs.references.contains(reference); });
    }
    for (const TableName& table : loss_.tables) {
      CheckReaders("read-table-stays", table.second + " of " + table.first.substr(0, 8),
                   [&](const Needs& needs) { return needs.tables.contains(table); });
      CheckHolders(table.first);
      if (call_.retires()) CheckNoJobRevives(table.first);
    }
    if (call_.apply.prune()) {
      for (const int64_t id : loss_.jobs) CheckWasPublished(before_.jobs.at(id));
    }
    if (call_.retires()) CheckWasNamed();
  }

 private:
  bool MustKnow(const Ledger::Condition& holds) const {
    return holds(before_) && ledger_.MustKnow(call_, checked_at_, ledger_.last(), holds);
  }

  template <typename Reads>
  void CheckReaders(simulation::Check check, const std::string& what, const Reads& reads) const {
    std::string broken;
    for (const Reference& reader : ledger_.now().InUse()) {
      const auto needs_it = [&](const Holdings& holdings) {
        return Stays(ledger_, call_, holdings, reader) && reads(holdings.NeedsOf(reader.second));
      };
      if (MustKnow(needs_it)) broken = Text(reader);
    }
    ledger_.checker.Expect(check, broken.empty(), call_.rpc->name, " removed ", what, ", which ",
                           broken, " reads");
  }

  void CheckHolders(const std::string& hash) const {
    std::string holder;
    for (const Reference& user : before_.InUse()) {
      // Whoever deactivates a dataset's table means that dataset to lose it.
      if (user.second != hash || (!call_.retires() && user.first == call_.target.first)) continue;
      const auto holds_it = [&](const Holdings& at) { return Stays(ledger_, call_, at, user); };
      if (MustKnow(holds_it)) holder = Text(user);
    }
    ledger_.checker.Expect("shared-table-stays", holder.empty(), call_.rpc->name,
                           " removed a table of ", holder);
  }

  void CheckNoJobRevives(const std::string& hash) const {
    const auto has_job = [&hash](const Holdings& holdings) {
      return holdings.AnyJobOf(hash, &SyncJob::alive);
    };
    ledger_.checker.Expect("no-job-revives", !MustKnow(has_job), call_.rpc->name,
                           " removed a table of ", hash.substr(0, 8),
                           ", whose job runs or will be retried");
  }

  void CheckWasPublished(const SyncJob& job) const {
    const auto has_version = [&job](const Holdings& holdings) {
      return holdings.IsPublished({job.dataset, job.hash});
    };
    ledger_.checker.Expect(
        "candidate-stays", ledger_.Ever(ledger_.VisibleAt(call_.rpc->began_at), has_version),
        call_.rpc->name, " pruned the candidate ", Text({job.dataset, job.hash}));
  }

  void CheckWasNamed() const {
    std::string unnamed;
    const auto expect = [&unnamed](bool named, const char* kind, const auto& which) {
      if (!named) unnamed = absl::StrCat(kind, " ", which);
    };
    const auto has = [](const auto& items, const auto& item) {
      return std::ranges::count(items, item) > 0;
    };
    const std::optional<v1::RetireDatasetResponse>& confirmed = call_.confirmed;
    for (const Reference& gone : loss_.references) {
      const bool is_link = before_.links.contains(gone);
      expect(call_.Removes(gone) &&
                 (is_link || !confirmed || has(confirmed->deleted_versions(), gone.second)),
             "version", Text(gone));
    }
    for (const int64_t id : loss_.jobs) {
      expect(!confirmed || has(confirmed->deleted_job_ids(), id), "job", id);
    }
    std::vector<int64_t> revisions = loss_.revisions;
    for (const TableName& table : loss_.tables)
      revisions.push_back(before_.tables.at(table).revision);
    for (const int64_t id : revisions) {
      const auto names_it = [id](const v1::ProjectLeftover& leftover) {
        return std::ranges::count(leftover.deleted_tables(), id, &v1::RetiredTable::revision_id) >
               0;
      };
      expect(call_.delete_data && (!confirmed || has(confirmed->deleted_revision_ids(), id)) &&
                 (!call_.apply.prune() || std::ranges::any_of(call_.plan.leftovers(), names_it)),
             "revision", id);
    }
    ledger_.checker.Expect("deletes-what-it-named", unnamed.empty(), call_.rpc->name, " removed ",
                           unnamed);
  }

  const Ledger& ledger_;
  const TeamCall& call_;
  const Loss& loss_;
  const Holdings& before_;
  const absl::Time checked_at_;
};

// Whether no write but its own has reached Amp since the call began.
bool RanAlone(const Ledger& ledger, const TeamCall& call) {
  return std::none_of(
      ledger.moments().begin() + static_cast<ptrdiff_t>(ledger.At(call.rpc->began_at)) + 1,
      ledger.moments().end(),
      [&call](const Moment& moment) { return moment.author != nullptr && moment.author != &call; });
}

// What the retire should have removed and is still there, or empty.
std::string LeftBy(const Ledger& ledger, const TeamCall& call) {
  const Holdings& first = ledger.after(ledger.At(call.rpc->began_at));
  const Holdings& now = ledger.now();
  const auto& [dataset, revision] = call.target;
  if (revision.empty() && now.datasets.contains(dataset)) return dataset;
  if (!first.links.contains(call.target) && !now.Resolve(call.target).empty())
    return Text(call.target);
  for (const Reference& user : first.InUse()) {
    const std::string& hash = user.second;
    if (user.first != dataset || Stays(ledger, call, first, user)) continue;
    if (now.InUse().contains(user)) return "the job of " + Text(user);
    const auto uses_it = [&](const Reference& other) {
      return other.second == hash || std::ranges::any_of(first.NeedsOf(other.second).references,
                                                         [&](const Reference& read) {
                                                           return first.Resolve(read) == hash;
                                                         });
    };
    const auto is_dev = [&](const auto& other) {
      return other.first != dataset && other.second.dev == hash;
    };
    // Also a job that fills no tables.
    const auto is_its_job = [&](const JobHistory& job) {
      return job.hash == hash && job.state.current().exists();
    };
    const auto was_its_table = [&](const auto& one) {
      return one.first.first == hash && first.tables.contains(one.first);
    };
    if (call.delete_data && std::ranges::none_of(now.InUse(), uses_it) &&
        std::ranges::none_of(now.datasets, is_dev) &&
        std::ranges::none_of(ledger.amp.history().jobs, is_its_job) &&
        std::ranges::any_of(now.tables, was_its_table)) {
      return "a table of " + Text(user);
    }
  }
  return "";
}

}  // namespace

bool Stays(const Ledger& ledger, const TeamCall& call, const Holdings& holdings,
           const Reference& user) {
  const auto& [dataset, hash] = user;
  if (call.retires() && call.Removes({dataset, ""})) return false;
  if (const auto found = holdings.datasets.find(dataset); found != holdings.datasets.end()) {
    if (found->second.latest == hash) return true;
    for (const auto& [version, held] : found->second.versions) {
      if (held == hash && !call.Removes({dataset, version})) return true;
    }
  }
  const auto is_target = [&](const Holdings& at) { return at.Resolve(call.target) == user.second; };
  const bool job_goes =
      call.retires() &&
      (call.Removes(user) || (call.target.first == dataset &&
                              ledger.Ever(ledger.VisibleAt(call.rpc->began_at), is_target)));
  return !job_goes &&
         holdings.AnyJobOf(hash, [&user](const SyncJob& job) { return job.dataset == user.first; });
}

absl::Time RemovalCheckedAt(const Ledger& ledger, const TeamCall& call, size_t moment) {
  absl::Time from = call.rpc->began_at;
  const auto first_removal = std::ranges::find_if(
      call.writes, [&ledger](size_t write) { return TookSomething(ledger, write); });
  for (const absl::Time search : call.searches) {
    if (first_removal != call.writes.end() && search < ledger.moments()[*first_removal].at)
      from = search;
  }
  for (const size_t write : call.writes) {
    if (write >= moment) break;
    const Holdings& before = ledger.before(write);
    // A prune follows the publishing.
    if (ledger.moments()[write].published) from = std::max(from, ledger.moments()[write].at);
    for (const auto& [id, job] : ledger.after(write).jobs) {
      if (!job.stopping() || !before.jobs.at(id).active()) continue;
      size_t stopped = write;
      while (stopped < moment && ledger.after(stopped).jobs.contains(id) &&
             ledger.after(stopped).jobs.at(id).stopping()) {
        ++stopped;
      }
      from = std::max(from, ledger.moments()[stopped < moment ? stopped : write].at);
    }
  }
  return from;
}

void CheckRemoving(const Ledger& ledger, const TeamCall& call) {
  const Loss loss(ledger.before(ledger.last()), ledger.now());
  if (!loss.empty() && !call.force) Removal(ledger, call, loss).Check();
}

void CheckRemoved(const Ledger& ledger, const TeamCall& call) {
  if (call.kind != TeamCall::Kind::kRetire || !call.rpc->interruption.ok() ||
      !ledger.cluster.Calm(*call.rpc, &ledger.amp) || !RanAlone(ledger, call)) {
    return;
  }
  const absl::Status& status = call.status();
  if (status.ok()) {
    const std::string left = LeftBy(ledger, call);
    ledger.checker.Expect("retired-is-gone", left.empty(), call.rpc->name, " left ", left);
  }
  const bool removed = std::ranges::any_of(
      call.writes, [&ledger](size_t write) { return TookSomething(ledger, write); });
  // November's Amp deactivates no table once the dataset that made it is deleted.
  const auto is_stuck = [&](const auto& one) {
    return ledger.amp.features().linked_hashes && absl::IsNotFound(status) &&
           !ledger.now().links.contains({one.second.maker, one.first.first});
  };
  if (!removed || std::ranges::any_of(ledger.now().tables, is_stuck)) return;
  ledger.checker.Expect("retire-finishes", status.ok(), call.rpc->name,
                        " stopped halfway: ", status.message());
}

}  // namespace ampgw::simulation::teams
