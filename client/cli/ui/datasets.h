// One controller's datasets: the rows of its last survey, and what the streams have told since.
// It judges nothing. Where a stream contradicts what a verdict rests on, it marks that as outdated.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/fleet_service.pb.h"
#include "client/cli/ui/records.h"
#include "client/cli/ui/standstills.h"
#include "client/cli/ui/survey_schedule.h"
#include "client/cli/views/format.h"

namespace ampgw::cli::ui {

// Keeps a record for each dataset up to date, and removes them when it is destroyed.
class Datasets {
 public:
  using Cause = SurveySchedule::Cause;

  Datasets(std::string controller, Records& records)
      : controller_(std::move(controller)), records_(records) {}
  Datasets(const Datasets&) = delete;
  ~Datasets();

  // A new snapshot begins. The datasets that it lacks go when it ends.
  void BeginSnapshot();
  Cause EndSnapshot(absl::Time now);
  Cause NoteDataset(const v1::DatasetChange& change, absl::Time now);

  void ForgetJobs() { jobs_.clear(); }
  Cause NoteJob(const v1::JobChange& change, absl::Time now);
  Cause NoteDeadWorkers(const v1::ControllerWatchState& state, absl::Time now);

  void NoteSurvey(v1::ListDatasetHealthResponse survey, absl::Time began_at, absl::Time now);

  size_t size() const { return datasets_.size(); }
  // Of the last survey: it lacked a reading of progress, or had a verdict that will not last.
  bool has_unread() const { return has_unread_; }
  bool in_doubt() const { return in_doubt_; }

 private:
  struct Dataset {
    // Without versions if it has none.
    v1::DatasetState state;
    absl::Time changed_at = absl::InfinitePast();
    std::vector<v1::DatasetHealth> rows;
  };
  struct HeardJob {
    v1::Job job;
    v1::JobProgress progress;
    bool deleted = false;
    absl::Time changed_at = absl::InfinitePast();
  };
  struct HeardWorker {
    bool dead = false;
    absl::Time changed_at = absl::InfinitePast();
  };

  // Writes its record, or drops a dataset of which nothing is left.
  void Publish(const std::string& name);
  std::string ManifestJson(const Dataset& dataset, v1::DatasetHealth row) const;
  std::string KeyOf(const std::string& name) const;

  const std::string controller_;
  Records& records_;
  // By `namespace/name`.
  std::map<std::string, Dataset> datasets_;
  std::set<std::string> unconfirmed_;
  // The next two are by manifest hash, since datasets with the same manifest share a job.
  std::map<std::string, std::set<std::string>> names_;
  std::map<std::string, std::map<int64_t, HeardJob>> jobs_;
  std::map<std::string, HeardWorker> workers_;
  Standstills standstills_;
  absl::Time judged_at_ = absl::InfiniteFuture();
  // The gateway's clock minus ours.
  absl::Duration clock_offset_;
  bool has_unread_ = false;
  bool in_doubt_ = false;
};

}  // namespace ampgw::cli::ui
