// Which manifests get a row of ListDatasetHealth, and which of them are trouble.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/health/verdict.h"

namespace ampgw::health {

// In no particular order.
using Report = std::vector<v1::DatasetHealth>;

// Takes a `namespace/name`.
using DatasetFilter = std::function<bool(const std::string& dataset)>;

struct Subject {
  amp::DatasetRef pinned;
  bool is_latest = false;
  // It is what a reader of the dataset gets: `latest`, or else `dev`.
  bool is_served = false;
};

// Each wanted dataset's `latest`, and then its other manifests that have a job.
std::vector<Subject> ListSubjects(const inventory::Inventory& held, const DatasetFilter& wanted);

// The subjects and all that they read, for Judge. A manifest has the name of its first subject.
std::vector<amp::DatasetRef> OrderOf(const inventory::Inventory& held,
                                     const std::vector<Subject>& subjects);

// A row for each subject, and for each wanted source that one of them blames. `now` is on the
// scheduler's Now() clock.
Report MakeRows(const Facts& facts, std::vector<Subject> subjects, const Verdicts& verdicts,
                const DatasetFilter& wanted, absl::Time now);

}  // namespace ampgw::health
