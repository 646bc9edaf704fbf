#include "tests/simulation/teams/ledger.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace ampgw::simulation::teams {
namespace {

std::optional<Reference> VersionSet(const Holdings& before, const Holdings& after) {
  for (const auto& [name, tags] : after.datasets) {
    for (const auto& [version, hash] : tags.versions) {
      if (before.Resolve({name, version}) != hash) return Reference(name, version);
    }
  }
  return std::nullopt;
}

}  // namespace

bool TeamCall::Removes(const Reference& reference) const {
  if (kind == Kind::kRetire || kind == Kind::kDelete) {
    return target == reference || target == Reference(reference.first, "");
  }
  return std::ranges::any_of(plan.leftovers(), [&](const v1::ProjectLeftover& leftover) {
    return leftover.has_step() && leftover.dataset() == reference.first &&
           (leftover.manifest_hash() == reference.second ||
            std::ranges::count(leftover.versions(), reference.second) > 0);
  });
}

Ledger::Ledger(Cluster& cluster, std::function<void(const TeamCall&)> on_write)
    : cluster(cluster), amp(cluster.amps.front()), checker(cluster.checker) {
  moments_.push_back({absl::InfinitePast(), {}});
  amp.on_change = [this](const ampsim::World& world) {
    moments_.push_back({world.now, Holdings(world, contents_)});
  };
  cluster.network.on_served = [this, on_write = std::move(on_write)](const std::string& id,
                                                                     const ampsim::Request& request,
                                                                     int status) {
    if (status / 100 != 2 || !by_request_id_.contains(id)) return;
    TeamCall& call = *by_request_id_.at(id);
    if (request.method == "GET") return NoteRead(call, request.target);
    moments_.back().author = &call;
    moments_.back().published = VersionSet(before(last()), now());
    call.writes.push_back(last());
    on_write(call);
  };
}

Ledger::~Ledger() {
  amp.on_change = nullptr;
  cluster.network.on_served = nullptr;
}

void Ledger::Begin(TeamCall& call, const Rpc& rpc) {
  call.rpc = &rpc;
  by_request_id_[rpc.name] = &call;
}

void Ledger::NoteRead(TeamCall& call, const std::string& target) {
  if (target.starts_with("/jobs?")) call.job_lists.push_back(cluster.Now());
  if (std::exchange(call.last_read, target).starts_with("/jobs?") && target == "/datasets") {
    call.searches.push_back(call.job_lists.back());
  }
  const std::vector<std::string> path = absl::StrSplit(target, '/', absl::SkipEmpty());
  std::string hash;
  if (int64_t id = 0; path.size() == 3 && (path[2] == "progress" || path[2] == "status") &&
                      absl::SimpleAtoi(path[1], &id) && now().jobs.contains(id)) {
    hash = now().jobs.at(id).hash;
  }
  if (path.size() == 5 && path[0] == "materialized-datasets") hash = path[4];
  if (!hash.empty()) call.readings[hash].push_back(cluster.Now());
}

size_t Ledger::At(absl::Time time) const {
  return std::ranges::upper_bound(moments_, time, {}, &Moment::at) - moments_.begin() - 1;
}

bool Ledger::Ever(size_t from, const Condition& holds) const {
  return std::any_of(moments_.begin() + static_cast<ptrdiff_t>(from), moments_.end(),
                     [&holds](const Moment& moment) { return holds(moment.holdings); });
}

bool Ledger::Always(size_t from, const Condition& holds) const {
  return !Ever(from, std::not_fn(holds));
}

bool Ledger::MustKnow(const TeamCall& call, absl::Time checked_at, size_t moment,
                      const Condition& holds) const {
  const size_t earliest = VisibleAt(checked_at);
  size_t since = moment - 1;
  while (since > earliest && holds(before(since))) --since;
  if (since <= earliest) return true;
  const TeamCall* author = moments_[since].author;
  return author != nullptr && author->rpc->replica == call.rpc->replica && !amp.Lagged(checked_at);
}

}  // namespace ampgw::simulation::teams
