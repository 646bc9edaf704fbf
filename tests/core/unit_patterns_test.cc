#include <algorithm>
#include <regex>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "server/auth/patterns.h"

namespace ampgw::test {
namespace {

std::vector<std::string> EveryText(const std::string& alphabet, size_t longest) {
  std::vector<std::string> texts = {""};
  for (size_t next = 0; texts[next].size() < longest; ++next) {
    for (const char c : alphabet) texts.push_back(texts[next] + c);
  }
  return texts;
}

TEST(Patterns, MatchAsARegularExpressionDoes) {
  for (const std::string& pattern : EveryText("a.*", 4)) {
    const std::regex model(absl::StrReplaceAll(pattern, {{".", "\\."}, {"*", ".*"}}));
    for (const std::string& text : EveryText("a.", 4)) {
      ASSERT_EQ(auth::Matches(pattern, text), std::regex_match(text, model))
          << pattern << " " << text;
    }
  }
}

TEST(Patterns, OverlapExactlyWhenSomeTextMatchesBoth) {
  const std::vector<std::string> texts = EveryText("ab", 4);
  for (const std::string& a : EveryText("ab*", 3)) {
    for (const std::string& b : EveryText("ab*", 3)) {
      const auto both = [&](const std::string& text) {
        return auth::Matches(a, text) && auth::Matches(b, text);
      };
      ASSERT_EQ(auth::Overlap(a, b), std::any_of(texts.begin(), texts.end(), both))
          << a << " " << b;
    }
  }
}

}  // namespace
}  // namespace ampgw::test
