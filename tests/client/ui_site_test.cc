#include "absl/strings/str_cat.h"
#include "client/cli/ui/page_files.h"
#include "client/cli/ui/site.h"
#include "tests/client/support.h"

namespace ampgw::cli::ui {
namespace {

class ConsoleSite : public WithFakeGateway {
 protected:
  // As the page sends it, but for `changed`. An empty value leaves a header out.
  Response Get(const std::string& target, std::map<std::string, std::string> changed = {}) {
    changed.insert({{"host", "127.0.0.1:8080"},
                    {"authorization", "Bearer word"},
                    {"sec-fetch-site", "same-origin"}});
    std::erase_if(changed, [](const auto& header) { return header.second.empty(); });
    return site_.Answer({target, changed}, now_);
  }

  // The call runs on another thread.
  std::string Await(const std::string& target) {
    std::string body = "null";
    while (body == "null") body = Get(target).body;
    return body;
  }

  absl::Time now_ = absl::FromUnixSeconds(100);
  Records records_;
  Reads reads_{client_};
  int pages_ = 0;
  const Site site_{"word", records_, reads_, [this] { ++pages_; }, [this] { ++pages_; }};
};

TEST_F(ConsoleSite, AnswersOnlyUnderANameForThisMachine) {
  for (const char* host : {"127.0.0.1:1", "localhost:9000", "LOCALHOST", "[::1]:1", "127.9.9.9"})
    EXPECT_EQ(Get("/api/changes", {{"host", host}}).status, 200) << host;
  for (const char* host : {"", "a.test:8080", "127.0.0.1.a.test:8080", "localhost.a.test",
                           "0.0.0.0:8080", "127.0.0.1:8080,a.test", "a.test@127.0.0.1:8080"}) {
    for (const char* target : {"/", "/api/changes"})
      EXPECT_EQ(Get(target, {{"host", host}}).status, 403) << host << target;
  }
}

TEST_F(ConsoleSite, GivesDataOnlyToItsOwnPageWithTheSecret) {
  for (const char* target : {"/api/changes", "/api/check", "/api/read?rpc=ListWorkers"}) {
    for (const char* origin : {"null", "http://127.0.0.1:8081", "https://127.0.0.1:8080"})
      EXPECT_EQ(Get(target, {{"origin", origin}}).status, 403) << origin;
    for (const char* site : {"same-site", "cross-site", "none"})
      EXPECT_EQ(Get(target, {{"sec-fetch-site", site}}).status, 403) << site;
    for (const char* given : {"", "Bearer ", "Bearer wor", "Bearer words", "Bearer ward", "word"})
      EXPECT_EQ(Get(target, {{"authorization", given}}).status, 401) << given;
  }
  EXPECT_EQ(pages_, 0);
  EXPECT_THAT(fake_->Calls(), IsEmpty());
  EXPECT_EQ(Get("/api/changes", {{"origin", "http://127.0.0.1:8080"}}).status, 200);
}

TEST_F(ConsoleSite, ServesEachFileUnderThePolicyAndNothingElse) {
  EXPECT_THAT(Get("/", {{"authorization", ""}, {"sec-fetch-site", "cross-site"}}).body,
              HasSubstr("<!doctype html>"));
  for (const auto& [name, bytes] : PageFiles()) {
    const Response response = Get("/" + name);
    EXPECT_EQ(response.body, bytes);
    EXPECT_THAT(response.headers.at("Content-Security-Policy"),
                ::testing::AllOf(HasSubstr("default-src 'none'"), Not(HasSubstr("unsafe"))));
  }
  for (const char* target : {"/../site.cc", "//main.js", "/wire.d.ts", "/api/", "/api/x"})
    EXPECT_EQ(Get(target).status, 404) << target;
  for (const char* target : {"", "*", "http://a.test/", "/api/changes?since=-1", "/api/changes?x"})
    EXPECT_EQ(Get(target).status, 400) << target;
}

TEST_F(ConsoleSite, SendsWhatChangedAfterAVersion) {
  records_.Put("a", "1");
  records_.Put("b", "2");
  records_.Put("a", "1");
  EXPECT_EQ(Get("/api/changes").body, R"({"version":2,"now":100000,"records":{"a":1,"b":2}})");
  records_.Remove("a");
  EXPECT_EQ(Get("/api/changes?since=2").body, R"({"version":3,"now":100000,"records":{"a":null}})");
}

TEST_F(ConsoleSite, MakesNoCallButItsOwnReads) {
  for (const char* rpc : {"DeleteDataset", "RestartJob", "ListProviders", "WatchJobs", ""})
    EXPECT_EQ(Get(absl::StrCat("/api/read?rpc=", rpc)).status, 400) << rpc;
  EXPECT_EQ(Get("/api/read?rpc=ListWorkers&request=[").status, 400);
  EXPECT_THAT(fake_->Calls(), IsEmpty());
}

TEST_F(ConsoleSite, SharesAnAnswerUntilALaterOneIsWanted) {
  Reply<v1::ListWorkersResponse>(R"(workers { node_id: "first" })");
  Reply<v1::ListWorkersResponse>(R"(workers { node_id: "second" })");
  EXPECT_THAT(Await("/api/read?rpc=ListWorkers"), HasSubstr("first"));
  now_ += absl::Seconds(20);
  EXPECT_THAT(Await("/api/read?rpc=ListWorkers&since=100000"), HasSubstr("first"));
  EXPECT_THAT(Await("/api/read?rpc=ListWorkers&since=100001"), HasSubstr("second"));
  EXPECT_THAT(Await("/api/read?rpc=ListWorkers&since=110000"), HasSubstr("second"));
  EXPECT_EQ(fake_->Calls().size(), 2);
}

}  // namespace
}  // namespace ampgw::cli::ui
