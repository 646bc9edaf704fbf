// Providers and config maps from the files that users have.

#include "client/cli/documents.h"

#include "absl/strings/str_replace.h"
#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

constexpr char kProviderToml[] = R"(# Our archive node.
kind = "evm-rpc"
network = "base"
url = "${BASE_URL}"  # The worker fills it in.
concurrent_request_limit = 512
note = """
two
lines"""
)";

TEST_F(Ampgw, RegistersAmpsProviderFileHoweverItWasSaved) {
  const std::string windows = "\xEF\xBB\xBF" + absl::StrReplaceAll(kProviderToml, {{"\n", "\r\n"}});
  Run("providers put base -", kProviderToml);
  Run("providers put base -", windows);
  Run("providers put base - --kind evm-rpc", kProviderToml);
  const auto requests = fake_->Requests<v1::PutProviderRequest>();
  ASSERT_EQ(requests.size(), 3);
  for (const auto& request : requests) {
    EXPECT_EQ(request.kind(), "evm-rpc");
    EXPECT_EQ(request.config_json(),
              R"({"concurrent_request_limit":512,"kind":"evm-rpc","network":"base",)"
              R"("note":"two\nlines","url":"${BASE_URL}"})");
  }
}

TEST_F(Ampgw, SendsAProviderInJsonAsItIsAndTakesItsKind) {
  const std::string json = " {\"kind\": \"solana\", \"n\": 123456789012345678901234567890}\n";
  Run("providers put sol -", json);
  const auto request = fake_->Requests<v1::PutProviderRequest>().at(0);
  EXPECT_EQ(request.kind(), "solana");
  EXPECT_EQ(request.config_json(), json);
}

TEST_F(Ampgw, TakesAConfigMapsDataAsToml) {
  const std::string toml = "[limits]\nkey = '${{ env.KEY }}'";
  const std::string json = R"({"limits":{"key":"${{ env.KEY }}"}})";
  Run("configmaps put acme limits - --kind worker", toml);
  Run("configmaps update acme limits -", toml);
  EXPECT_EQ(fake_->Requests<v1::PutConfigMapRequest>().at(0).data_json(), json);
  EXPECT_EQ(fake_->Requests<v1::UpdateConfigMapRequest>().at(0).data_json(), json);
}

TEST(Settings, KeepTheirTypes) {
  const std::pair<const char*, const char*> cases[] = {
      {"'512'", R"("512")"},
      {"1_000", "1000"},
      {"0xff", "255"},
      {"-9223372036854775808", "-9223372036854775808"},
      {"9007199254740993", "9007199254740993"},
      {"2.0", "2.0"},
      {"0.1", "0.1"},
      {"false", "false"},
      {"[]", "[]"},
      {"{}", "{}"},
      {"[[1], {b.c = true}]", R"([[1],{"b":{"c":true}}])"},
      {R"('C:\amp "é"')", R"("C:\\amp \"é\"")"},
      {"2026-04-01T12:00:00Z", R"("2026-04-01T12:00:00Z")"},
      {"2026-04-01", R"("2026-04-01")"}};
  for (const auto& [toml, json] : cases) {
    EXPECT_EQ(SettingsAsJson("a.toml", std::string("a = ") + toml).value_or("refused"),
              std::string("{\"a\":") + json + "}");
  }
}

TEST(Settings, ThatNestWithoutEndAreRefused) {
  for (const auto& [levels, cause] : {std::pair{5000, "nested deeper"}, {200000, "10000 dots"}}) {
    std::string toml;
    for (int level = 0; level < levels; ++level) toml += "a.";
    EXPECT_THAT(SettingsAsJson("-", toml + "a = 1").status().ToString(), HasSubstr(cause));
  }
}

TEST(Settings, InAFileNamedJsonAreNeverReadAsToml) {
  EXPECT_EQ(SettingsAsJson("list.JSON", "[1]").value_or("refused"), "[1]");
}

TEST_F(Ampgw, SaysWhatIsWrongWithAProviderFile) {
  const std::pair<const char*, const char*> cases[] = {
      {"kind = 'a'\nurl = ${URL}\n", "standard input as TOML: line 2, column 7: "},
      {"\xEF\xBB\xBFkind = 'a'\r\n\r\nurl = ${URL}\r\n", "line 3, column 7: "},
      {"kind = 'a'\nkind = 'b'\n", "line 2, "},
      {"kind = 'a'\nlimit = [inf]\n", "line 2, column 10: Amp takes JSON"},
      {"kind = 'a'\nnote = 'caf\xE9'\n", "not UTF-8 text, at line 2"},
      {"# kind = 'a'\n", "only comments"},
      {"url = 'u'\n", "has no kind"},
      {"kind = 1\n", "kind must be a string"},
      {"{\"url\": \"u\"}", "has no kind"},
      {"{\"kind\": \"a\",\n\"url\": \"s3cret\n}", "not valid JSON: parse error at line "}};
  for (const auto& [text, cause] : cases) {
    EXPECT_EQ(Run("providers put p -", text), ExitCode::kBadInput) << text;
    EXPECT_THAT(err_, HasSubstr(cause));
    EXPECT_THAT(err_, Not(HasSubstr("s3cret")));
  }
  EXPECT_THAT(fake_->Calls(), IsEmpty());
}

}  // namespace
}  // namespace ampgw::cli
