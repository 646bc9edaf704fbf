// Listing, paging and deleting jobs.
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class JobListTest : public OneController {
 protected:
  void AddJobs(int count, const std::string& status) {
    eu.Do("POST", "/_sim/jobs", StrCat(R"({"count": )", count, R"(, "status": ")", status, "\"}"));
  }
  // `id kind status` for each.
  std::vector<std::string> Jobs(const std::string& request) {
    const auto list = Must<v1::ListJobsResponse>(request);
    std::vector<std::string> rows;
    for (const v1::Job& job : list.jobs()) {
      rows.push_back(StrCat(job.id(), " ", job.kind(), " ", job.status_text()));
    }
    return rows;
  }
};

TEST_F(JobListTest, AnUnknownStatusIsUnsettledBehindAnyHistory) {
  AddJobs(2, "RUNNING");
  eu.Transition(2, "PAUSED");
  AddJobs(1200, "COMPLETED");
  EXPECT_THAT(Jobs(""), ElementsAre("2 materialize-raw PAUSED", "1 materialize-raw RUNNING"));
  const auto first = Must<v1::ListJobsResponse>("page_size: 1");
  EXPECT_THAT(Jobs("page_token: " + Literal(first.next_page_token())),
              ElementsAre("1 materialize-raw RUNNING"));
  eu.ResetRequests();
  EXPECT_THAT(Jobs("statuses: JOB_STATUS_RUNNING"), ElementsAre("1 materialize-raw RUNNING"));
  EXPECT_EQ(eu.Requests("GET /jobs"), 1);
}

TEST_F(JobListTest, AListCanStartBelowAnId) {
  AddJobs(4, "RUNNING");
  const auto first = Must<v1::ListJobsResponse>("last_job_id: 3 page_size: 1");
  EXPECT_EQ(first.jobs(0).id(), 2);
  EXPECT_THAT(Jobs("last_job_id: 3 page_token: " + Literal(first.next_page_token())),
              ElementsAre("1 materialize-raw RUNNING"));
  EXPECT_THAT(Run<v1::ListJobsResponse>("last_job_id: 0"), Fails(kInvalidArgument, "INVALID_NAME"));

  for (const char* path : {"a", "b", "c"}) {
    Must<v1::CreateRevisionResponse>(StrCat(kEth, "table_name: 'blocks' path: '", path, "'"));
  }
  const auto revisions = Must<v1::ListRevisionsResponse>("last_id: 3");
  ASSERT_EQ(revisions.revisions_size(), 2);
  EXPECT_EQ(revisions.revisions(0).path(), "b");
}

TEST_F(JobListTest, DeleteJobsLeavesARecurringJobUntilItIsStopped) {
  eu.Deploy("acme/eth@1.0.0");
  AddJobs(1, "COMPLETED");
  clock.Advance(Seconds(2));
  const std::string ended =
      "statuses: [JOB_STATUS_COMPLETED, JOB_STATUS_FATAL, JOB_STATUS_ERROR, JOB_STATUS_STOPPED]";
  ASSERT_THAT(Jobs(ended), ElementsAre("4 materialize-raw COMPLETED", "3 gc COMPLETED"));
  Must<v1::DeleteJobsResponse>(ended);
  EXPECT_THAT(Jobs(ended), ElementsAre("3 gc COMPLETED"));
  eu.Transition(3, "FATAL");
  Must<v1::DeleteJobsResponse>(ended);
  EXPECT_THAT(Jobs(ended), ElementsAre("3 gc FATAL"));
  eu.Transition(3, "STOPPED");
  Must<v1::DeleteJobsResponse>(ended);
  EXPECT_THAT(Jobs(ended), IsEmpty());
}

TEST_F(JobListTest, DeleteJobsLeavesARecurringJobThatCompletesMeanwhile) {
  eu.Set(R"({"manual": true})");
  eu.Deploy("acme/eth@1.0.0");
  eu.tamper = [this](const ampsim::Request&, ampsim::Reply&) { eu.Transition(3, "COMPLETED"); };
  Must<v1::DeleteJobsResponse>("statuses: JOB_STATUS_COMPLETED");
  EXPECT_THAT(Jobs("statuses: JOB_STATUS_COMPLETED"), ElementsAre("3 gc COMPLETED"));
}

class EventPagesTest : public JobListTest {
 protected:
  EventPagesTest() { NewLog(); }

  void NewLog() {
    AddJobs(1, "RUNNING");
    Append(500);
  }
  void Append(int count) {
    eu.Do("POST", "/_sim/jobs/1/events", StrCat(R"({"count":)", count, "}"));
  }
  absl::StatusOr<v1::ListJobEventsResponse> Page(const std::string& token) {
    return Run<v1::ListJobEventsResponse>("job { id: 1 } page_size: 10 page_token: " +
                                          Literal(token));
  }
  // The events of every page, serialised. `between` runs after each page.
  std::string Walk(const std::function<void(int)>& between = [](int) {}) {
    std::string events;
    std::string token;
    for (int number = 0; number == 0 || !token.empty(); ++number) {
      const v1::ListJobEventsResponse page = Page(token).value();
      for (const v1::JobEvent& event : page.events()) events += event.SerializeAsString();
      token = page.next_page_token();
      between(number);
    }
    return events;
  }
  std::string WholeLog() {
    const auto all = Must<v1::ListJobEventsResponse>("job { id: 1 } page_size: 1000");
    std::string events;
    for (const v1::JobEvent& event : all.events()) events += event.SerializeAsString();
    return events;
  }
};

TEST_F(EventPagesTest, AWalkReadsTheLogAFewTimesHoweverSlowItIs) {
  const std::string walked = Walk([this](int) { clock.Advance(Seconds(10)); });
  EXPECT_EQ(eu.Requests("GET /jobs/{id}/events"), 3);
  EXPECT_EQ(walked, WholeLog());
}

TEST_F(EventPagesTest, EventsThatArriveDuringAWalkAreInIt) {
  const std::string walked = Walk([this](int page) {
    if (page < 40) Append(4);
  });
  EXPECT_EQ(eu.Requests("GET /jobs/{id}/events"), 4);
  EXPECT_EQ(walked, WholeLog());
  Append(1);
  EXPECT_EQ(Walk(), WholeLog());
}

TEST_F(EventPagesTest, NoPageJoinsAnOldLogToALongerRebuiltOne) {
  Append(5);
  Walk();
  eu.Do("POST", "/_sim/reset");
  clock.Advance(Seconds(1));
  NewLog();
  Append(100);
  const std::string whole = WholeLog();
  EXPECT_TRUE(Walk() == whole);
  EXPECT_TRUE(Walk() == whole) << "with what the first walk has cached";
}

TEST_F(EventPagesTest, ADeletedOrRebuiltLogIsNotServed) {
  const std::string second = Page("")->next_page_token();
  Walk();
  eu.Do("POST", "/_sim/reset");
  EXPECT_THAT(Page(second), Fails(kNotFound, "JOB_NOT_FOUND"));
  clock.Advance(Seconds(1));
  NewLog();
  EXPECT_EQ(Walk(), WholeLog());
}

}  // namespace
}  // namespace ampgw::test
