// What the tests of the streams share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/json/document.h"
#include "tests/support/core_test.h"

namespace ampgw::test {

using JobWatch = Pending<v1::WatchJobResponse>;
using JobsWatch = Pending<v1::WatchJobsResponse>;
using SyncWatch = Pending<v1::WatchSyncResponse>;
using Ids = std::vector<int64_t>;

// The ids of the events in all of a WatchJob's or WatchSync's responses.
template <typename Watch>
Ids EventIds(const Watch& watch) {
  Ids ids;
  for (const auto& response : watch.responses()) {
    for (const v1::JobEvent& event : response.events()) ids.push_back(event.id());
  }
  return ids;
}

// Whether its latest response reports an outage.
template <typename Watch>
bool InOutage(const Watch& watch) {
  return watch.size() > 0 && watch.last().has_outage();
}

// Jobs move only when a test tells them to.
class StreamTest : public ReleaseTest {
 protected:
  StreamTest() { eu.Set(R"({"manual": true})"); }

  void Pass(double seconds) { clock.Advance(absl::Seconds(seconds)); }

  // Each `start_block` is another manifest.
  int64_t RunningJob(const std::string& dataset = "acme/eth@1.0.0",
                     const std::string& options = "{}", uint64_t start_block = 0) {
    eu.Register(dataset, RawManifest(start_block));
    const int64_t job = eu.Deploy(dataset, options);
    eu.Transition(job, "RUNNING");
    return job;
  }
  // Gives the first id; the others follow it.
  static int64_t AddJobs(FakeAmp& amp, int count, const std::string& status) {
    const std::string body = absl::StrCat(R"({"count":)", count, R"(,"status":")", status, "\"}");
    return json::Document::Parse(amp.Do("POST", "/_sim/jobs", body))->root()["first_id"].Int64();
  }
  void AddEvents(int64_t job, int count) {
    eu.Do("POST", absl::StrCat("/_sim/jobs/", job, "/events"),
          absl::StrCat(R"({"count":)", count, "}"));
  }
  // `ranges` is such as `[0, 49], [80, 99]`.
  void Fill(int64_t job, const std::string& ranges, const std::string& table = "*", int lag = 0) {
    eu.Do("PUT", absl::StrCat("/_sim/jobs/", job, "/tables/", table),
          absl::StrCat(R"({"ranges":[)", ranges, R"(],"lag_seconds":)", lag, "}"));
  }
  // Without the gateway.
  void Delete(int64_t job) { eu.Do("DELETE", absl::StrCat("/jobs/", job)); }
  void Fail(const std::string& route, const std::string& how = R"("status": 500)") {
    eu.Fault(absl::StrCat(R"({"route":")", route, "\",", how, "}"));
  }

  // The ids in Amp's own log.
  Ids LogOf(int64_t job) {
    const auto reply = json::Document::Parse(eu.Do("GET", absl::StrCat("/jobs/", job, "/events")));
    Ids ids;
    for (const json::Value event : reply->root()["events"].Items())
      ids.push_back(event["id"].Int64());
    return ids;
  }
  std::string ProgressRoute(const std::string& id = "{id}") const {
    return absl::StrCat("/jobs/", id, GetParam() == "2026-11" ? "/status" : "/progress");
  }

  static std::string Ref(int64_t job, const std::string& rest = "") {
    return absl::StrCat("job { controller: 'eu' id: ", job, " } ", rest);
  }
  JobWatch Watch(int64_t job, const std::string& rest = "", const CallOptions& call = {}) {
    return Start<v1::WatchJobResponse>(Ref(job, rest), call);
  }
  Pending<v1::WaitJobResponse> Wait(int64_t job, const CallOptions& call = {}) {
    return Start<v1::WaitJobResponse>(Ref(job), call);
  }
  static std::string From(const std::string& token) { return "resume_token: '" + token + "' "; }

  // How the call has ended after at most `seconds`.
  template <typename Response>
  absl::Status EndOf(const Pending<Response>& call, double seconds = 1.2) {
    clock.RunUntil([&call] { return call->done(); }, absl::Seconds(seconds));
    return call->done() ? call->status() : absl::DataLossError("the call is still open");
  }
  template <typename Response>
  bool StaysOpen(const Pending<Response>& call, double seconds = 30) {
    return absl::IsDataLoss(EndOf(call, seconds));
  }
};

}  // namespace ampgw::test
