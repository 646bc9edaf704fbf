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
// so that of a `published` manifest is left alone; a candidate's gets another attempt at once. The
// last is as in drift.h.
JobDecision DecideJob(const amp::SyncOptions& sync, const v1::Job* job, bool published,
                      const std::set<std::string>& dead_workers = {},
                      const std::string& why_start_again = "");

// The job under another name that a deploy of the manifest would take the tables from, or that has
// filled them. Null if there is none.
const v1::Job* FindSharedJob(const inventory::Inventory& held, const WantedDataset& dataset,
                             const std::string& hash);
// Such as `job 7 of acme/eth fills its tables`, as far as the caller may know.
std::string DescribeSharedJob(const v1::Job& job, const call::Caller& caller);

// Each alias, and its `namespace/name@hash`. The revision is empty while that is not known.
using Pins = std::map<std::string, amp::DatasetRef>;
// `plan` has the dataset's dependencies.
Pins PinsOf(const WantedDataset& dataset, const Observed& observed, const v1::ProjectPlan& plan);

// The content that registering the dataset stores.
Content PinnedContent(const WantedDataset& dataset, const Pins& pins);

// False for a dataset that an error kept from being compared with the controller.
bool WasPlanned(const v1::DatasetPlan& dataset);
bool HasStep(const v1::DatasetPlan& dataset, v1::ProjectAction action);
// It has a DEPLOY or a RESTART.
bool StartsJob(const v1::DatasetPlan& dataset);

// It points `latest`, or a version that exists, at another manifest than now.
bool PublishesNewData(const v1::DatasetPlan& dataset);
// That, or it gives the manifest its first version, which may be below `latest`.
bool MustCatchUp(const inventory::Inventory& held, const v1::DatasetPlan& dataset);
// The published manifests that give way to the dataset's.
std::set<std::string> ReplacedHashes(const v1::DatasetPlan& dataset);

}  // namespace ampgw::project
