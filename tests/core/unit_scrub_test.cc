#include "server/controller/scrub.h"
#include "tests/support/core_test.h"

namespace ampgw::test {
namespace {

TEST(ScrubUrls, KeepsOnlySchemeHostAndPort) {
  const std::pair<const char*, const char*> cases[] = {
      {"for url (http://127.0.0.1:8545/v2/SECRET?key=SECRET)", "for url (http://127.0.0.1:8545)"},
      {"wss://user:SECRET@rpc.example/SECRET: refused", "wss://rpc.example: refused"},
      {"'https://a.example?SECRET', then \"ws://b#SECRET\"",
       "'https://a.example', then \"ws://b\""},
      {"https://user:SEC/RET@host/x failed", "https:// failed"},
      {"https://[::1]:8545/(SECRET)x.", "https://[::1]:8545."},
      {R"({"url":"https:\/\/h.io\/SECRET"})", R"({"url":"https://h.io"})"},
      {"file:///amp/SECRET", "file://"},
      {R"(url: Url { scheme: "https", path: "/SECRET", query: None }, next)",
       "url: Url { .. }, next"},
      {"no url: a/b?c, ://", "no url: a/b?c, ://"},
  };
  for (const auto& [text, scrubbed] : cases) EXPECT_EQ(controller::ScrubUrls(text), scrubbed);
}

TEST(WithoutRepeats, KeepsEachCauseOnce) {
  EXPECT_EQ(controller::WithoutRepeats("failed: database error: busy: database error: busy: busy"),
            "failed: database error: busy");
  EXPECT_EQ(controller::WithoutRepeats("expected: 5: got: 5"), "expected: 5: got: 5");
}

TEST(Error, IsOneShortLineOfWholeCharacters) {
  std::string text = "x\r\n\x1B[31m";
  for (int count = 0; count < 2000; ++count) text += "€";
  const std::string message(call::Error(kInternal, "WHY", text).message());
  EXPECT_THAT(message, testing::AllOf(testing::StartsWith("x   [31m€"), testing::EndsWith("€...")));
  EXPECT_LT(message.size(), 1100);
}

}  // namespace
}  // namespace ampgw::test
