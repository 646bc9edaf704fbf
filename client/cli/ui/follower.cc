#include "client/cli/ui/follower.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "client/cli/actions.h"
#include "client/cli/exit_code.h"
#include "client/cli/views/message_view.h"
#include "google/protobuf/util/message_differencer.h"
#include "server/call/proto_time.h"
#include "server/json/writer.h"

namespace ampgw::cli::ui {
namespace {

// A browser lets a tab that has long been hidden ask once a minute.
constexpr absl::Duration kPageLifetime = absl::Seconds(90);
// A stream takes three heartbeats to notice a gateway that has frozen. WhoAmI asks Amp nothing.
constexpr absl::Duration kPingInterval = absl::Seconds(2);
constexpr absl::Duration kPingTimeout = absl::Seconds(4);
// The stream of jobs renews the readings, so a survey need not.
constexpr absl::Duration kOldestReading = absl::Minutes(5);
// A survey that may wait long answers only when no row is in doubt, so a short one comes first.
constexpr std::array kWaitsForReadings = {absl::Seconds(1), absl::Seconds(20)};

std::string KeyOfController(const std::string& name) { return "controller/" + name; }
std::string KeyOfBreak(Stream stream) { return absl::StrCat("break/", static_cast<int>(stream)); }

// A refusal for a caller's limit is an answer too.
bool IsAnswer(const absl::Status& ping) { return ping.ok() || absl::IsResourceExhausted(ping); }

// A list that lacks its one controller has failed.
absl::Status OutcomeOf(const absl::StatusOr<v1::ListDatasetHealthResponse>& survey) {
  if (!survey.ok() || survey->unreachable().empty()) return survey.status();
  return absl::UnavailableError(survey->unreachable(0).message());
}

}  // namespace

Follower::Follower(amp::gateway::Client client, v1::ListDatasetHealthRequest filter,
                   std::string address, Records& records)
    : client_(std::move(client)),
      filter_(std::move(filter)),
      address_(std::move(address)),
      records_(records),
      supervisor_(&Follower::Supervise, this) {}

Follower::~Follower() {
  {
    const Lock lock(mutex_);
    destroyed_.Cancel();
  }
  changed_.notify_all();
  supervisor_.join();
}

void Follower::NotePage() {
  const Lock lock(mutex_);
  const absl::Time now = absl::Now();
  if (now - std::exchange(page_seen_at_, now) >= kPageLifetime) changed_.notify_all();
}

void Follower::Check() {
  const Lock lock(mutex_);
  for (const auto& [name, controller] : controllers_)
    Schedule(*controller, SurveySchedule::Cause::kDemand);
}

void Follower::Supervise() {
  const auto is_watched = [this] { return absl::Now() - page_seen_at_ < kPageLifetime; };
  v1::WhoAmIResponse caller;
  absl::Time heard_at = absl::InfinitePast();
  do {
    if (Lock lock(mutex_); !is_watched()) {
      lock.unlock();
      EndSession();
      lock.lock();
      changed_.wait(lock, [&] { return destroyed_.cancelled() || is_watched(); });
    }
    auto answer =
        client_.Call(v1::WhoAmIRequest(),
                     {.timeout = kPingTimeout, .cancellation = &destroyed_, .read_attempts = 1});
    if (answer.ok()) {
      answer->clear_expires_at();
      // A stream keeps the rights that it began with.
      if (!google::protobuf::util::MessageDifferencer::Equals(caller, *answer)) EndSession();
      caller = *answer;
    }
    const bool answered = IsAnswer(answer.status());
    const bool refused = ExitCodeFor(answer.status()) == ExitCode::kDenied;
    if (answered) heard_at = absl::Now();
    records_.Put("gateway", ampgw::json::Object()
                                .String("address", address_)
                                .Raw("caller", ToJson(caller))
                                .String("problem", answered ? "" : answer.status().message())
                                .Raw("refused", refused ? "true" : "false")
                                .Raw("heard_at", TimeJson(heard_at))
                                .Json());
    // The streams may be on a connection that is dead and does not know it.
    if (!answered) EndSession();
    if (answered && session_ == nullptr) BeginSession();
  } while (!destroyed_.WaitFor(kPingInterval));
  EndSession();
}

void Follower::BeginSession() {
  session_ = std::make_unique<Session>();
  const auto start = [this](auto request, Stream stream) {
    if (!filter_.controller().empty()) request.add_controllers(filter_.controller());
    session_->watches.emplace_back(
        [this, request, stream, &session = *session_] { Watch(request, stream, session); });
  };
  v1::WatchJobsRequest jobs;
  jobs.set_include_progress(true);
  start(jobs, Stream::kJobs);
  start(v1::WatchDatasetsRequest(), Stream::kDatasets);
}

void Follower::EndSession() {
  if (session_ == nullptr) return;
  {
    const Lock lock(mutex_);
    session_->ended.Cancel();
  }
  changed_.notify_all();
  // The watches first, since they start the surveyors.
  for (std::thread& watch : session_->watches) watch.join();
  for (auto& [name, surveyor] : session_->surveyors) surveyor.join();
  session_.reset();
}

template <typename Request>
void Follower::Watch(const Request& request, Stream stream, Session& session) {
  amp::gateway::CallOptions options{.cancellation = &session.ended};
  options.reconnect.max_backoff = kPingInterval;
  options.reconnect.on_retry = [&](const absl::Status& cause, absl::Duration) {
    const Lock lock(mutex_);
    NoteBreak(stream, std::string(cause.message()));
    return true;
  };
  do {
    {
      const Lock lock(mutex_);
      for (const auto& [name, controller] : controllers_) {
        if (stream == Stream::kJobs) controller->datasets.ForgetJobs();
        if (stream == Stream::kDatasets) controller->datasets.BeginSnapshot();
      }
    }
    const auto apply = [&](const auto& response) {
      const Lock lock(mutex_);
      records_.Remove(KeyOfBreak(stream));
      NoteWatched(stream, response.controllers());
      Apply(response, session);
      return true;
    };
    const absl::Status end = client_.Watch(request, apply, options);
    const Lock lock(mutex_);
    NoteBreak(stream, session.ended.cancelled() ? "" : std::string(end.message()));
  } while (!session.ended.WaitFor(kPingInterval));
}

void Follower::NoteBreak(Stream stream, const std::string& why) {
  // It may come before any controller is known.
  records_.Put(KeyOfBreak(stream), why.empty() ? "null" : ampgw::json::Quote(why));
  for (const auto& [name, controller] : controllers_) {
    controller->link.NoteBreak(stream, why);
    records_.Put(KeyOfController(name), controller->link.Json(name));
  }
}

// One stream may hear of a new controller before the other does.
void Follower::NoteWatched(Stream stream, const States& states) {
  std::set<std::string>& watched = watched_.at(static_cast<size_t>(stream));
  watched.clear();
  for (const v1::ControllerWatchState& state : states) watched.insert(state.controller());
  std::erase_if(controllers_, [this](const auto& known) {
    const bool removed = !watched_[0].contains(known.first) && !watched_[1].contains(known.first);
    if (removed) records_.Remove(KeyOfController(known.first));
    return removed;
  });
}

Follower::Controller& Follower::NoteState(Stream stream, const v1::ControllerWatchState& state,
                                          Session& session) {
  const std::string& name = state.controller();
  std::shared_ptr<Controller>& controller = controllers_[name];
  if (controller == nullptr) controller = std::make_shared<Controller>(name, records_);
  if (!session.surveyors.contains(name))
    session.surveyors.try_emplace(name, [this, name, &session] { Survey(name, session); });
  if (controller->link.NoteResponse(stream, state, absl::Now()))
    Schedule(*controller, SurveySchedule::Cause::kDemand);
  if (state.has_outage()) changed_.notify_all();
  records_.Put(KeyOfController(name), controller->link.Json(name));
  return *controller;
}

void Follower::Apply(const v1::WatchJobsResponse& response, Session& session) {
  for (const v1::ControllerWatchState& state : response.controllers()) {
    Controller& controller = NoteState(Stream::kJobs, state, session);
    if (state.reset()) controller.datasets.ForgetJobs();
    Schedule(controller, controller.datasets.NoteDeadWorkers(state, absl::Now()));
  }
  for (const v1::JobChange& change : response.changes()) {
    const auto found = controllers_.find(change.job().controller());
    if (found != controllers_.end())
      Schedule(*found->second, found->second->datasets.NoteJob(change, absl::Now()));
  }
}

void Follower::Apply(const v1::WatchDatasetsResponse& response, Session& session) {
  for (const v1::ControllerWatchState& state : response.controllers()) {
    Controller& controller = NoteState(Stream::kDatasets, state, session);
    if (state.reset()) controller.datasets.BeginSnapshot();
    for (const v1::DatasetChange& change : response.changes()) {
      if (change.dataset().controller() == state.controller())
        Schedule(controller, controller.datasets.NoteDataset(change, absl::Now()));
    }
    if (state.caught_up()) Schedule(controller, controller.datasets.EndSnapshot(absl::Now()));
  }
}

void Follower::Schedule(Controller& controller, SurveySchedule::Cause cause) {
  if (cause == SurveySchedule::Cause::kNone) return;
  controller.schedule.Note(cause);
  if (controller.waiting != nullptr && cause >= SurveySchedule::Cause::kChange &&
      controller.schedule.Next() < absl::Now() + absl::Seconds(1)) {
    controller.waiting->Cancel();
  }
  changed_.notify_all();
}

void Follower::Survey(const std::string& name, Session& session) {
  for (Lock lock(mutex_); !session.ended.cancelled();) {
    const auto found = controllers_.find(name);
    if (found == controllers_.end() || found->second->link.is_starting()) {
      changed_.wait(lock);
      continue;
    }
    if (const absl::Duration left = found->second->schedule.Next() - absl::Now();
        left > absl::ZeroDuration()) {
      changed_.wait_for(lock, absl::ToChronoNanoseconds(left));
      continue;
    }
    const std::shared_ptr<Controller> controller = found->second;
    Datasets& datasets = controller->datasets;
    controller->schedule.NoteStart(datasets.size(), absl::Now());
    const bool judged = SurveyOnce(name, *controller, absl::ZeroDuration(), session, lock);
    for (const absl::Duration wait : kWaitsForReadings) {
      if (!judged || !datasets.has_unread() || controller->schedule.Next() <= absl::Now()) break;
      if (!SurveyOnce(name, *controller, wait, session, lock)) break;
    }
    // The streams tell when an outage ends.
    controller->schedule.NoteEnd(controller->link.is_live() && (!judged || datasets.in_doubt()),
                                 absl::Now());
  }
}

bool Follower::SurveyOnce(const std::string& name, Controller& controller, absl::Duration wait,
                          Session& session, Lock& lock) {
  v1::ListDatasetHealthRequest request = filter_;
  request.set_controller(name);
  request.set_page_size(kLargestPage);
  *request.mutable_max_age() = call::ToProto(kOldestReading);
  *request.mutable_wait() = call::ToProto(wait);
  Cancellation cancellation;
  const Cancellation::Hook with_session(&session.ended, [&] { cancellation.Cancel(); });
  if (wait > absl::ZeroDuration()) controller.waiting = &cancellation;

  const absl::Time began_at = absl::Now();
  lock.unlock();
  auto survey = client_.ListAll(
      request, {.cancellation = &cancellation, .read_attempts = 1, .allow_partial = true});
  lock.lock();
  controller.waiting = nullptr;
  const auto present = controllers_.find(name);
  if (cancellation.cancelled() || present == controllers_.end() ||
      present->second.get() != &controller) {
    return false;
  }

  const absl::Status outcome = OutcomeOf(survey);
  if (outcome.ok()) controller.datasets.NoteSurvey(*std::move(survey), began_at, absl::Now());
  controller.link.NoteSurvey(outcome, began_at);
  records_.Put(KeyOfController(name), controller.link.Json(name));
  return outcome.ok();
}

}  // namespace ampgw::cli::ui
