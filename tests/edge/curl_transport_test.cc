#include "server/http/curl_transport.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "tests/edge/loop_fixture.h"
#include "tests/edge/scripted_server.h"
#include "tests/edge/slow_dns.h"

namespace ampgw::test {
namespace {

using http::Reply;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Answer = ScriptedServer::Answer;
using Outcome = Reply::Outcome;

ScriptedServer::Script Always(const Answer& answer) {
  return [answer](const std::string&) { return answer; };
}

http::Request Ask(const std::string& method, const std::string& url) {
  http::Request request;
  request.method = method;
  request.url = url;
  request.resendable = method == "GET";
  request.connect_timeout = request.timeout = absl::Seconds(30);
  request.max_reply_bytes = 1000;
  return request;
}

class CurlTransportTest : public LoopFixture {
 protected:
  CurlTransportTest() {
    loop_.Watch(transport_.descriptor(), [this] { transport_.OnReadable(); });
  }

  std::unique_ptr<http::Transfer> Start(http::Request request) {
    reply_.reset();
    return transport_.Start(std::move(request), [this](Reply reply) { reply_ = std::move(reply); });
  }
  Reply Await() {
    loop_.RunUntil([&] { return reply_.has_value(); });
    return *reply_;
  }
  Reply Send(http::Request request) {
    const auto transfer = Start(std::move(request));
    EXPECT_FALSE(reply_.has_value()) << "the callback ran inside Start";
    return Await();
  }

  http::CurlTransport transport_{loop_};
  std::optional<Reply> reply_;
};

TEST_F(CurlTransportTest, ReadsShareOneConnection) {
  const ScriptedServer amp(Always(ScriptedServer::Ok("hello")));
  for (int i = 0; i < 3; ++i) {
    const Reply reply = Send(Ask("GET", amp.url() + "/jobs"));
    EXPECT_EQ(reply.outcome, Outcome::kAnswered);
    EXPECT_EQ(reply.status, 200);
    EXPECT_EQ(reply.body, "hello");
  }
  EXPECT_EQ(amp.connections(), 1);
}

TEST_F(CurlTransportTest, AnEmptiedPoolOrNoneMeansANewLookupAndConnection) {
  const ScriptedServer amp(Always(ScriptedServer::Ok("")));
  const int before = CountedLookups();
  http::Request request = Ask("GET", absl::StrReplaceAll(amp.url(), {{"127.0.0.1", kCountedHost}}));
  request.pool = "eu";
  http::Request check = request;
  check.pool.reset();
  for (const http::Request& one : {request, check, request}) EXPECT_EQ(Send(one).status, 200);
  transport_.EmptyPool("us");
  Send(request);
  EXPECT_EQ(amp.connections(), 2);
  EXPECT_EQ(CountedLookups() - before, 2);

  transport_.EmptyPool("eu");
  PollUntil([&] { return amp.closed_connections() == 2; });
  EXPECT_EQ(Send(request).status, 200);
  EXPECT_EQ(amp.connections(), 3);
  EXPECT_EQ(CountedLookups() - before, 3);
}

TEST_F(CurlTransportTest, APoolInUseStillExpires) {
  const ScriptedServer amp(Always(ScriptedServer::Ok("")));
  http::CurlTransport brief(loop_, absl::Milliseconds(50));
  const int before = CountedLookups();
  const std::string url = absl::StrReplaceAll(amp.url(), {{"127.0.0.1", kCountedHost}});
  while (CountedLookups() - before < 3) {
    std::optional<Reply> reply;
    const auto transfer =
        brief.Start(Ask("GET", url), [&](Reply given) { reply = std::move(given); });
    PollUntil([&] {
      brief.OnReadable();
      return reply.has_value();
    });
    ASSERT_EQ(reply->status, 200);
    ASSERT_LT(amp.requests().size(), 10000);
  }
  EXPECT_EQ(amp.connections(), 3);
}

TEST_F(CurlTransportTest, TellsSilenceOnAReusedConnectionFromSilenceOnANewOne) {
  const ScriptedServer amp([](const std::string& request) {
    return request.starts_with("GET /hang") ? Answer{} : ScriptedServer::Ok("");
  });
  Send(Ask("GET", amp.url()));
  const auto reused = Start(Ask("GET", amp.url() + "/hang"));
  PollUntil([&] { return amp.requests().size() == 2; });
  const auto fresh = Start(Ask("GET", amp.url() + "/hang"));
  PollUntil([&] { return amp.requests().size() == 3; });
  // A pool may be emptied under its transfers.
  transport_.EmptyPool("");
  EXPECT_TRUE(reused->IsSilentOnReusedConnection());
  EXPECT_FALSE(fresh->IsSilentOnReusedConnection());
}

TEST_F(CurlTransportTest, GivesTheDateAndRetryAfter) {
  const ScriptedServer amp(
      Always({"HTTP/1.1 429 No\r\nretry-after:  8 \r\nDATE: Sun, 06 Nov 1994 08:49:37 "
              "GMT\r\nContent-Length: 0\r\n\r\n"}));
  const Reply reply = Send(Ask("GET", amp.url()));
  EXPECT_EQ(reply.retry_after, "8");
  EXPECT_EQ(reply.date, "Sun, 06 Nov 1994 08:49:37 GMT");
}

TEST_F(CurlTransportTest, AWriteIsSentOnceThoughAWarmConnectionCloses) {
  const ScriptedServer amp([](const std::string& request) {
    return request.starts_with("GET") ? ScriptedServer::Ok("{}") : Answer{"", true};
  });
  Send(Ask("GET", amp.url() + "/jobs"));
  EXPECT_EQ(Send(Ask("POST", amp.url() + "/deploy")).outcome, Outcome::kNoReply);
  EXPECT_THAT(amp.requests(), ElementsAre(StartsWith("GET"), StartsWith("POST")));

  // The trap is real: without the flag, libcurl sends it again.
  http::Request resendable = Ask("POST", amp.url() + "/deploy");
  resendable.resendable = true;
  Send(resendable);
  EXPECT_EQ(amp.requests().size(), 4);
}

TEST_F(CurlTransportTest, SendsTheRequestAsItIs) {
  const ScriptedServer amp(Always(ScriptedServer::Ok("")));
  http::Request large = Ask("PUT", amp.url() + "/a/../b%2Fc?x=1");
  large.headers = {{"Content-Type", "application/json"}, {"x-request-id", "r1"}};
  large.body = std::string(2 << 20, 'x') + '\0' + "end";
  Send(large);
  Send(Ask("POST", amp.url() + "/stop"));
  Send(Ask("GET", amp.url() + "/jobs"));

  const std::vector<std::string> seen = amp.requests();
  ASSERT_EQ(seen.size(), 3);
  EXPECT_TRUE(seen[0].ends_with(large.body));
  EXPECT_THAT(seen[0].substr(0, 400),
              AllOf(StartsWith("PUT /a/../b%2Fc?x=1 HTTP/1.1"), HasSubstr("x-request-id: r1\r\n"),
                    HasSubstr("Content-Type: application/json\r\n"), Not(HasSubstr("Expect"))));
  EXPECT_THAT(seen[1], AllOf(HasSubstr("Content-Length: 0"), Not(HasSubstr("Content-Type"))));
  // Nothing is left over on the handle that was used again.
  EXPECT_THAT(seen[2], AllOf(StartsWith("GET"), Not(HasSubstr("Content")), Not(HasSubstr("r1"))));
}

TEST_F(CurlTransportTest, ARefusedConnectionWasNotSent) {
  const std::string closed_port = ScriptedServer(Always({})).url();
  const Reply reply = Send(Ask("POST", closed_port + "/deploy"));
  EXPECT_EQ(reply.outcome, Outcome::kNotSent);
  EXPECT_THAT(reply.failure, HasSubstr("Connection refused"));
}

TEST_F(CurlTransportTest, ATruncatedReplyIsNoReply) {
  const ScriptedServer amp(Always({"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}", true}));
  EXPECT_EQ(Send(Ask("GET", amp.url())).outcome, Outcome::kNoReply);
}

TEST_F(CurlTransportTest, AHungServerTimesOutEvenWithATimeoutOfZero) {
  const ScriptedServer amp(Always({}));
  http::Request request = Ask("GET", amp.url());
  request.timeout = absl::Milliseconds(300);
  EXPECT_EQ(Send(request).outcome, Outcome::kTimedOut);
  request.timeout = absl::ZeroDuration();
  EXPECT_THAT(Send(request).outcome, testing::AnyOf(Outcome::kTimedOut, Outcome::kNotSent));
}

TEST_F(CurlTransportTest, ALargeReplyIsRefusedBeforeItEnds) {
  const std::string head = "HTTP/1.1 200 OK\r\n";
  std::string endless_headers = head;
  for (int i = 0; i < 300; ++i) endless_headers += "x: " + std::string(1000, 'y') + "\r\n";
  for (const std::string& start : {head + "Content-Length: 1001\r\n\r\n",
                                   head + "\r\n" + std::string(1001, 'x'), endless_headers}) {
    const ScriptedServer amp(Always({start}));
    EXPECT_EQ(Send(Ask("GET", amp.url())).outcome, Outcome::kTooLarge);
  }
  const ScriptedServer amp(Always(ScriptedServer::Ok(std::string(1000, 'x'))));
  EXPECT_EQ(Send(Ask("GET", amp.url())).body.size(), 1000);
}

TEST_F(CurlTransportTest, FollowsNoRedirect) {
  const ScriptedServer amp(
      Always({"HTTP/1.1 302 Found\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n"}));
  EXPECT_EQ(Send(Ask("GET", amp.url())).status, 302);
  EXPECT_EQ(amp.requests().size(), 1);
}

TEST_F(CurlTransportTest, SpeaksOnlyHttp) {
  const ScriptedServer amp(Always({}));
  EXPECT_EQ(Send(Ask("GET", "ftp" + amp.url().substr(4))).outcome, Outcome::kNotSent);
  EXPECT_EQ(amp.connections(), 0);
}

TEST_F(CurlTransportTest, UsesTheConfiguredProxyAndNeverTheEnvironments) {
  const ScriptedServer amp(Always(ScriptedServer::Ok("amp")));
  const ScriptedServer proxy(Always(ScriptedServer::Ok("proxy")));
  const absl::Cleanup restore = [] {
    unsetenv("http_proxy");
    unsetenv("no_proxy");
  };
  http::Request request = Ask("GET", amp.url());
  setenv("http_proxy", proxy.url().c_str(), 1);
  setenv("no_proxy", "other", 1);
  EXPECT_EQ(Send(request).body, "amp");
  request.proxy = proxy.url();
  setenv("no_proxy", "*", 1);
  EXPECT_EQ(Send(request).body, "proxy");
}

TEST_F(CurlTransportTest, AbandoningATransferClosesItsConnection) {
  const ScriptedServer amp(Always({}));
  auto transfer = Start(Ask("GET", amp.url()));
  PollUntil([&] { return amp.requests().size() == 1; });
  transfer.reset();
  PollUntil([&] { return amp.closed_connections() == 1; });
  EXPECT_FALSE(reply_.has_value());
}

TEST_F(CurlTransportTest, ASlowLookupBlocksNeitherAbandoningNorTimingOut) {
  const SlowDns dns;
  http::Request request = Ask("GET", std::string("http://") + SlowDns::kHost);
  auto transfer = Start(request);
  PollUntil([&] { return dns.hanging() == 1; });
  transfer.reset();
  EXPECT_EQ(dns.hanging(), 1);

  request.connect_timeout = absl::Milliseconds(300);
  EXPECT_EQ(Send(request).outcome, Outcome::kNotSent);
  EXPECT_EQ(dns.hanging(), 2);
}

TEST_F(CurlTransportTest, CloseFailsWhatIsUnderWayAndWhatComesLater) {
  const ScriptedServer amp(Always({}));
  const auto transfer = Start(Ask("POST", amp.url()));
  PollUntil([&] { return amp.requests().size() == 1; });
  transport_.Close();
  EXPECT_EQ(Await().outcome, Outcome::kNoReply);
  EXPECT_EQ(Send(Ask("POST", amp.url())).outcome, Outcome::kNotSent);
}

TEST_F(CurlTransportTest, ACallbackMayDestroyEveryTransfer) {
  const ScriptedServer amp(Always(ScriptedServer::Ok("")));
  std::vector<std::unique_ptr<http::Transfer>> transfers(20);
  int callbacks = 0;
  for (auto& transfer : transfers) {
    transfer = transport_.Start(Ask("GET", amp.url()), [&](const Reply&) {
      transfers.clear();
      ++callbacks;
    });
  }
  loop_.RunUntil([&] { return callbacks > 0; });
  EXPECT_EQ(Send(Ask("GET", amp.url())).status, 200);
  EXPECT_EQ(callbacks, 1);
}

}  // namespace
}  // namespace ampgw::test
