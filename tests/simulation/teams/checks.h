// The rules for teams. README.md says what each check demands, and what it allows.
#pragma once

#include "tests/simulation/teams/ledger.h"

namespace ampgw::simulation::teams {

// Each judges the ledger's last moment, which is a write of `call`.
void CheckPublishing(const Ledger& ledger, const TeamCall& call);
void CheckRemoving(const Ledger& ledger, const TeamCall& call);
void CheckSharing(const Ledger& ledger, const TeamCall& call);

// Each judges a wait that an apply has just reported as done or failed.
void CheckWait(const Ledger& ledger, const TeamCall& call, const v1::ProjectStep& step);
void CheckSharedWait(const Ledger& ledger, const TeamCall& call, const v1::ProjectStep& step);

// Each judges a call that has just ended.
void CheckPublished(const Ledger& ledger, const TeamCall& call);
void CheckRemoved(const Ledger& ledger, const TeamCall& call);
void CheckShared(const Ledger& ledger, const TeamCall& call);

// Whether `user`, a dataset and a hash, has a version or a job that `call` is not to remove.
bool Stays(const Ledger& ledger, const TeamCall& call, const Holdings& holdings,
           const Reference& user);
// The start of the last check that `call` owes before the removal at `moment`.
absl::Time RemovalCheckedAt(const Ledger& ledger, const TeamCall& call, size_t moment);

}  // namespace ampgw::simulation::teams
