#include <regex>
#include <tuple>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/amp/rules/names.h"
#include "server/amp/rules/version.h"
#include "server/controller/request.h"
#include "tests/core/property.h"
#include "tests/support/core_test.h"

namespace ampgw::test {
namespace {

using amp::ParseDataset;
using amp::RevisionRule;

// The grammar as Amp's documentation states it, written independently of names.cc.
constexpr char kNumberPattern[] = "(0|[1-9][0-9]*)";
constexpr char kPreReleasePattern[] = "(0|[1-9][0-9]*|[0-9]*[A-Za-z-][0-9A-Za-z-]*)";

const std::regex& VersionPattern() {
  static const std::regex pattern(absl::StrCat(kNumberPattern, "(\\.", kNumberPattern, "){2}(-",
                                               kPreReleasePattern, "(\\.", kPreReleasePattern,
                                               ")*)?(\\+[0-9A-Za-z-]+(\\.[0-9A-Za-z-]+)*)?"));
  return pattern;
}

TEST(Names, DatasetsFollowTheGrammar) {
  const std::regex grammar("[a-z0-9_]+/[a-z_][a-z0-9_]*");
  CheckProperty([&grammar] {
    const std::string text = *TextOf("aaaazz_09A") + "/" + *TextOf("aaaaaazz__09/.-% ?");
    RC_ASSERT(ParseDataset(text, RevisionRule::kNone).ok() == std::regex_match(text, grammar));
  });
}

TEST(Names, VersionsFollowTheGrammar) {
  CheckProperty([] {
    const std::string text =
        *rc::gen::element<std::string>("1.0.0", "0.10.", "1.", "") + *TextOf("0011a..-+");
    RC_ASSERT(amp::IsVersion(text) == std::regex_match(text, VersionPattern()));
  });
  EXPECT_TRUE(amp::IsVersion("18446744073709551615.0.0"));
  EXPECT_FALSE(amp::IsVersion("18446744073709551616.0.0"));
}

TEST(Names, AnAcceptedDatasetIsThreeHarmlessSegments) {
  CheckProperty([] {
    const std::string revision =
        *rc::gen::element<std::string>("latest", "1.0.0+a.b", "..", "1.0.0/..");
    const auto ref =
        ParseDataset(*TextOf("aaaaa./\xC2") + "/a" + *TextOf("aaaaa?#\r") + "@" + revision,
                     RevisionRule::kRequired);
    if (!ref.ok()) return;
    static const std::regex path("/datasets(/[a-z%C2]+){2}/versions/(latest|1\\.0\\.0%2Ba\\.b)");
    RC_ASSERT(std::regex_match(amp::RevisionRequest("DELETE", *ref).target, path));
    RC_ASSERT(ParseDataset(ref->ToString(), RevisionRule::kRequired)->ToString() ==
              ref->ToString());
  });
}

TEST(Names, EachRuleTakesItsOwnRevisions) {
  const std::string hash(64, 'A');
  const auto taken = [&hash](RevisionRule rule) {
    std::string marks;
    for (const std::string& suffix :
         std::vector<std::string>{"", "@", "@1.0.0", "@dev", "@" + hash, "@v1"}) {
      marks += ParseDataset("a/b" + suffix, rule).ok() ? 'y' : '-';
    }
    return marks;
  };
  EXPECT_EQ(taken(RevisionRule::kLatestByDefault), "y-yyy-");
  EXPECT_EQ(taken(RevisionRule::kRequired), "--yyy-");
  EXPECT_EQ(taken(RevisionRule::kNone), "y-----");
  EXPECT_EQ(taken(RevisionRule::kVersion), "--y---");
  EXPECT_EQ(taken(RevisionRule::kVersionOrNone), "y-y---");
  EXPECT_EQ(taken(RevisionRule::kVersionOrHash), "--y-y-");
  EXPECT_EQ(ParseDataset("a/b", RevisionRule::kLatestByDefault)->revision, "latest");
  EXPECT_EQ(ParseDataset("a/b@" + hash, RevisionRule::kRequired)->revision, std::string(64, 'a'));
}

TEST(Names, NoSegmentCanBeEmptyOrDots) {
  for (const char* text : {"", ".", "..", "a/b", "a?b"}) {
    for (const auto check :
         {amp::CheckNamespace, amp::CheckTableName, amp::CheckProviderName, amp::CheckConfigMapName,
          amp::CheckWorkerId, amp::CheckWorkerSelector}) {
      EXPECT_THAT(check(text), Fails(kInvalidArgument, "INVALID_NAME")) << text;
    }
  }
}

TEST(Names, SelectorsAreAnIdOrAPrefix) {
  EXPECT_THAT(amp::CheckWorkerSelector("eth-*"), IsOk());
  EXPECT_THAT(amp::CheckWorkerSelector("*"), Fails(kInvalidArgument, "INVALID_NAME"));
  EXPECT_THAT(amp::CheckWorkerSelector("a*b"), Fails(kInvalidArgument, "INVALID_NAME"));
  EXPECT_TRUE(amp::SelectorFits("eth-*", "eth-1"));
  EXPECT_TRUE(amp::SelectorFits("", "eth-1"));
  EXPECT_FALSE(amp::SelectorFits("eth", "eth-1"));
}

TEST(VersionOrder, FollowsTheExamplesOfSemVer) {
  const std::vector<std::string> ascending = {
      "dev",           "latest",           "1.0.0-1",       "1.0.0-alpha",
      "1.0.0-alpha.1", "1.0.0-alpha.beta", "1.0.0-alpha-x", "1.0.0-beta.2",
      "1.0.0-beta.11", "1.0.0-rc.1",       "1.0.0",         "1.0.0+9",
      "1.0.0+10",      "1.0.0+010",        "1.0.0+a",       "1.9.0",
      "1.10.0",        "2.0.0-rc.1",       "10.0.0"};
  for (size_t index = 1; index < ascending.size(); ++index) {
    EXPECT_LT(amp::VersionSortKey(ascending[index - 1]), amp::VersionSortKey(ascending[index]))
        << ascending[index];
  }
}

// A version as a tuple whose own order is SemVer's: numbers, whether it is a release, identifiers.
using Identifier = std::tuple<bool, uint64_t, std::string>;
using Precedence = std::tuple<std::vector<uint64_t>, bool, std::vector<Identifier>>;

std::pair<std::string, Precedence> AnyVersion() {
  const auto number = rc::gen::element<uint64_t>(0, 1, 9, 10, UINT64_MAX);
  const std::vector<uint64_t> numbers = {1, *rc::gen::element<uint64_t>(9, 10), *number};
  std::string text = absl::StrJoin(numbers, ".");
  std::vector<Identifier> identifiers;
  for (int left = *rc::gen::inRange(0, 4); left > 0; --left) {
    text += identifiers.empty() ? "-" : ".";
    const bool word = *rc::gen::arbitrary<bool>();
    identifiers.emplace_back(word, word ? 0 : *number, word ? "a" + *TextOf("a-0Z") : "");
    absl::StrAppend(&text, word ? std::get<2>(identifiers.back())
                                : absl::StrCat(std::get<1>(identifiers.back())));
  }
  return {text, {numbers, identifiers.empty(), identifiers}};
}

TEST(VersionOrder, AgreesWithAModel) {
  CheckProperty([] {
    const auto [left, left_rank] = AnyVersion();
    const auto [right, right_rank] = AnyVersion();
    const bool by_key = amp::VersionSortKey(left) < amp::VersionSortKey(right);
    const bool by_model = left_rank < right_rank;
    RC_ASSERT(by_key == by_model);
  });
}

}  // namespace
}  // namespace ampgw::test
