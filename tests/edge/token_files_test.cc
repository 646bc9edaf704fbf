#include "server/app/token_files.h"

#include <gmock/gmock.h>

#include <fstream>

namespace ampgw::app {
namespace {

// The caller's tokens after its file, which held `first`, was read with each of `readings`.
std::vector<std::string> TokensAfter(const std::string& first,
                                     const std::vector<std::string>& readings) {
  const std::string path = testing::TempDir() + "token-" + std::to_string(getpid());
  std::ofstream(path) << first;
  const Sources sources = {.file = "", .controllers = {"eu=http://eu:1610"}};
  Config config =
      *ParseConfig("[callers.ci]\nrole = 'reader'\ntoken_file = '" + path + "'", sources);
  std::remove(path.c_str());
  TokenFiles files;
  for (const std::string& content : readings) {
    config = files.Update(config, sources, {{path, content}}).value_or(config);
  }
  return config.policy.callers.at(0).tokens;
}

TEST(TokenFilesTest, AFileThatIsStillChangingIsNotTaken) {
  EXPECT_THAT(TokensAfter("old", {"new-", "new-to", "new-token"}), testing::ElementsAre("old"));
  EXPECT_THAT(TokensAfter("old", {"new-", "new-token", "new-token"}),
              testing::ElementsAre("new-token"));
}

TEST(TokenFilesTest, OnlyAFileThatStopsInMidLineIsHalfWritten) {
  const struct {
    std::string before, now;
    std::vector<std::string> tokens;
  } cases[] = {{"first\n", "sec", {"first"}},        {"first\n", "first\nsec", {"first"}},
               {"first", "fir", {"first"}},          {"first\n", "sec\n", {"sec"}},
               {"first\n", "other", {"other"}},      {"first", "sec", {"sec"}},
               {"first\nsecond", "first", {"first"}}};
  for (const auto& [before, now, tokens] : cases) {
    EXPECT_EQ(TokensAfter(before, {now, now}), tokens) << before << " to " << now;
  }
}

}  // namespace
}  // namespace ampgw::app
