// Keeps the records up to date from the gateway, for as long as a page is open. However many are,
// it has one WatchJobs and one WatchDatasets, and surveys each controller's health on a schedule.
#pragma once

#include <array>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "amp/gateway/client.h"
#include "client/cli/ui/datasets.h"
#include "client/cli/ui/link.h"

namespace ampgw::cli::ui {

// Thread-safe. Each blocking call has a thread of its own, and one mutex covers all state.
class Follower {
 public:
  // `filter` gives the controller and the limits of every survey.
  Follower(amp::gateway::Client client, v1::ListDatasetHealthRequest filter, std::string address,
           Records& records);
  Follower(const Follower&) = delete;
  ~Follower();

  void NotePage();
  // Surveys every controller now.
  void Check();

 private:
  using Cancellation = amp::gateway::Cancellation;
  using States = google::protobuf::RepeatedPtrField<v1::ControllerWatchState>;
  using Lock = std::unique_lock<std::mutex>;

  struct Controller {
    Controller(const std::string& name, Records& records) : datasets(name, records) {}

    Link link;
    Datasets datasets;
    SurveySchedule schedule;
    // Set while a survey waits for readings of progress, which must not delay the next verdict.
    Cancellation* waiting = nullptr;
  };
  // From when the gateway answers and a page is open, until either ends.
  struct Session {
    Cancellation ended;
    std::vector<std::thread> watches;
    std::map<std::string, std::thread> surveyors;
  };

  // The bodies of the threads.
  void Supervise();
  template <typename Request>
  void Watch(const Request& request, Stream stream, Session& session);
  void Survey(const std::string& name, Session& session);

  void BeginSession();
  void EndSession();

  // The rest run with the mutex held.
  void Apply(const v1::WatchJobsResponse& response, Session& session);
  void Apply(const v1::WatchDatasetsResponse& response, Session& session);
  void NoteWatched(Stream stream, const States& states);
  Controller& NoteState(Stream stream, const v1::ControllerWatchState& state, Session& session);
  void NoteBreak(Stream stream, const std::string& why);
  void Schedule(Controller& controller, SurveySchedule::Cause cause);
  // Releases the mutex during the call. False if it failed or was cancelled.
  bool SurveyOnce(const std::string& name, Controller& controller, absl::Duration wait,
                  Session& session, Lock& lock);

  const amp::gateway::Client client_;
  const v1::ListDatasetHealthRequest filter_;
  const std::string address_;
  Records& records_;
  Cancellation destroyed_;

  std::mutex mutex_;
  std::condition_variable changed_;
  absl::Time page_seen_at_ = absl::InfinitePast();
  // A surveyor shares one while it has released the mutex.
  std::map<std::string, std::shared_ptr<Controller>> controllers_;
  // The controllers of each stream's last response.
  std::array<std::set<std::string>, 2> watched_;

  // Only the supervisor uses it.
  std::unique_ptr<Session> session_;
  std::thread supervisor_;
};

}  // namespace ampgw::cli::ui
