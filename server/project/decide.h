// From what is wanted and what was observed to the steps of a plan. It makes no request.
#pragma once

#include <map>
#include <string>

#include "server/call/caller.h"
#include "server/project/observed.h"

namespace ampgw::project {

// Gives one DatasetPlan for each wanted dataset, in their order, with all that needs no schema.
// The steps have no ids yet.
v1::ProjectPlan Decide(const Wanted& wanted, const Observed& observed, const call::Caller& caller,
                       bool replace, Findings& findings);

struct JobDecision {
  // DEPLOY, RESTART, or UNSPECIFIED to leave it alone.
  v1::ProjectAction action;
  // Such as `job 7 is STOPPED`. Empty when there is no job.
  std::string why;
};
// What makes `job`, which may be null, sync as `sync` asks. Amp retries a job in ERROR by itself,
// so that of a `published` manifest is left alone; a candidate's gets another attempt at once.
JobDecision DecideJob(const amp::SyncOptions& sync, const v1::Job* job, bool published);

// Each alias, and its `namespace/name@hash`. The revision is empty while that is not known.
using Pins = std::map<std::string, amp::DatasetRef>;
// `plan` has the dataset's dependencies.
Pins PinsOf(const WantedDataset& dataset, const Observed& observed, const v1::ProjectPlan& plan);

// False for a dataset that an error kept from being compared with the controller.
bool WasPlanned(const v1::DatasetPlan& dataset);
bool HasStep(const v1::DatasetPlan& dataset, v1::ProjectAction action);
// It has a DEPLOY or a RESTART.
bool StartsJob(const v1::DatasetPlan& dataset);

// As much of a hash as people read.
std::string ShortHash(const std::string& hash);

}  // namespace ampgw::project
