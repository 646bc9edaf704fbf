#include "server/controller/errors.h"
#include "tests/support/core_test.h"

namespace ampgw::test {
namespace {

TEST(ErrorFromReply, LeavesOutPositionsInABodyThatTheCallerNeverSaw) {
  const auto message_for = [](int status) {
    http::Reply reply;
    reply.outcome = http::Reply::Outcome::kAnswered;
    reply.status = status;
    reply.body = R"({"error_code": "INVALID_MANIFEST", "error_message":
        "bad table at line 1 column 7: missing field `network` at line 1 column 268"})";
    const controller::Request request("POST", "/manifests");
    return std::string(controller::ErrorFromReply("eu", request, reply).message());
  };
  EXPECT_THAT(message_for(400), testing::EndsWith(": bad table: missing field `network`"));
  // Amp's own failure is about some other document.
  EXPECT_THAT(message_for(500), testing::EndsWith("at line 1 column 268"));
}

}  // namespace
}  // namespace ampgw::test
