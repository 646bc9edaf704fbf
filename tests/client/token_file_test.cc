#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/lib/connect_options.h"

namespace amp::gateway::internal {
namespace {

TEST(TokenFile, IsReadForEachCallAndKeepsItsLastTokenWhileItIsReplaced) {
  const std::string path = absl::StrCat(testing::TempDir(), "token-", getpid());
  const ConnectOptions options{.token_file = path, .amp_token_files = {{"EU", path}}};
  EXPECT_THAT(std::string(CheckConnectOptions(options).status().message()),
              testing::HasSubstr("No such file"));

  std::ofstream(path) << "one\n";
  EXPECT_FALSE(CheckConnectOptions({.token = "other", .token_file = path}).ok());
  EXPECT_FALSE(CheckConnectOptions({.address = "far:1620", .token_file = path}).ok());
  CallMetadata metadata(options, CheckConnectOptions(options).value());
  EXPECT_EQ(metadata.For({}).value().at("authorization"), "Bearer one");

  const Metadata second = {{"authorization", "Bearer two"}, {"amp-token-eu", "two"}};
  std::ofstream(path) << "\xEF\xBB\xBFtwo\r\n";
  EXPECT_EQ(metadata.For({}).value(), second);
  std::ofstream(path) << "";
  EXPECT_EQ(metadata.For({}).value(), second);
  std::remove(path.c_str());
  EXPECT_EQ(metadata.For({}).value(), second);
}

}  // namespace
}  // namespace amp::gateway::internal
