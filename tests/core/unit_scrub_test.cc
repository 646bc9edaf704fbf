#include "absl/strings/str_join.h"
#include "absl/types/span.h"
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

TEST(WithoutRepeats, NeitherDropsNorSplicesWords) {
  const std::string cause = "Expected: an SQL statement, found: SELEC at Line: 1, Column: 1";
  const std::string rest = "SQL error: ParserError(\"" + cause + "\"): sql parser error: " + cause;
  EXPECT_EQ(controller::WithoutRepeats("Invalid SQL syntax: Invalid SQL syntax: " + rest),
            "Invalid SQL syntax: " + rest);
  for (const char* distinct :
       {"provider a: connection refused: provider b: connection refused", "ratio: 1: 1",
        "request failed: status code: 500: retry: request failed: status code: 429", ": : :", ""}) {
    EXPECT_EQ(controller::WithoutRepeats(distinct), distinct);
  }
}

TEST(WithoutRepeats, UndoesAnyChainOfCausesThatQuoteTheNext) {
  const std::vector<std::string> parts = {"failed to plan", "at: 1", "no such table", "at: 1",
                                          "the innermost cause"};
  // Each bit says whether Amp also prints the chain from that part on.
  for (unsigned printed = 0; printed < 1U << parts.size(); ++printed) {
    std::string message = absl::StrJoin(parts, ": ");
    for (size_t from = 0; from < parts.size(); ++from) {
      if ((printed >> from & 1U) == 0) continue;
      absl::StrAppend(&message, ": ", absl::StrJoin(absl::MakeSpan(parts).subspan(from), ": "));
    }
    EXPECT_EQ(controller::WithoutRepeats(message), absl::StrJoin(parts, ": ")) << message;
  }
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
