// Every state that the controller has had, and the call that caused each.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "amp/gateway/v1/project_service.pb.h"
#include "tests/simulation/cluster.h"
#include "tests/simulation/teams/holdings.h"

namespace ampgw::simulation::teams {

// What a caller asked for, what it was told, and what the gateway sent to Amp for it.
struct TeamCall {
  enum class Kind { kApply, kRegister, kRetire, kDelete, kOther };

  // Whether the caller asked for this version, or for a version's or hash's job, to go.
  bool Removes(const Reference& reference) const;
  bool retires() const { return kind == Kind::kRetire || apply.prune(); }
  const absl::Status& status() const { return rpc->call->status(); }

  Kind kind = Kind::kOther;
  call::Caller caller = {};
  // What it registers, retires or deletes. With no revision, the whole dataset.
  Reference target = {};
  bool force = false;
  bool delete_data = false;
  v1::ApplyProjectRequest apply = {};
  // The dry run whose fingerprint a retire passes.
  std::optional<v1::RetireDatasetResponse> confirmed = {};

  const Rpc* rpc = nullptr;
  v1::ProjectPlan plan = {};
  // When it was told that each dataset has caught up.
  std::map<std::string, absl::Time> caught_up_at = {};
  // The moments that its writes caused.
  std::vector<size_t> writes = {};
  // When Amp read progress for it, by hash.
  std::map<std::string, std::vector<absl::Time>> readings = {};
  // When Amp listed all jobs for it.
  std::vector<absl::Time> job_lists = {};
  // Those of `job_lists` whose next read was the catalog, which is a search for readers.
  std::vector<absl::Time> searches = {};
  std::string last_read = {};
};

struct Moment {
  absl::Time at;
  Holdings holdings;
  // Null for Amp's own steps, and for writes that passed no gateway.
  const TeamCall* author = nullptr;
  // The version that its author set or moved.
  std::optional<Reference> published = {};
};

class Ledger {
 public:
  using Condition = std::function<bool(const Holdings&)>;

  // `on_write` runs after each write of a call that Amp accepted, when that is the last moment.
  Ledger(Cluster& cluster, std::function<void(const TeamCall&)> on_write);
  ~Ledger();

  // Its `rpc` must be given to Begin before the clock moves.
  TeamCall& Add(TeamCall call) { return calls_.emplace_back(std::move(call)); }
  void Begin(TeamCall& call, const Rpc& rpc);

  const std::deque<TeamCall>& calls() const { return calls_; }
  const std::deque<Moment>& moments() const { return moments_; }
  const Holdings& now() const { return moments_.back().holdings; }
  const Holdings& after(size_t moment) const { return moments_[moment].holdings; }
  const Holdings& before(size_t moment) const { return after(moment - 1); }
  size_t last() const { return moments_.size() - 1; }
  // The moment whose state held at `time`.
  size_t At(absl::Time time) const;
  // The same, but as far back as a read at `time` or later could see.
  size_t VisibleAt(absl::Time time) const { return At(amp.EarliestVisible(time)); }

  // Each is about the moments from `from` until now.
  bool Ever(size_t from, const Condition& holds) const;
  bool Always(size_t from, const Condition& holds) const;
  // Whether `call` had to know by `checked_at` that `holds`, which was true just before `moment`.
  // It must also know of whatever came later through its own replica, unless Amp lagged.
  bool MustKnow(const TeamCall& call, absl::Time checked_at, size_t moment,
                const Condition& holds) const;

  Cluster& cluster;
  Installation& amp;
  Checker& checker;

 private:
  void NoteRead(TeamCall& call, const std::string& target);

  Contents contents_;
  std::deque<Moment> moments_;
  std::deque<TeamCall> calls_;
  std::map<std::string, TeamCall*> by_request_id_;
};

}  // namespace ampgw::simulation::teams
