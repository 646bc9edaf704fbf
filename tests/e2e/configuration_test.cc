// Providers and config maps.
#include "tests/e2e/fixture.h"

namespace e2e {
namespace {

constexpr char kMapName[] = "namespace: '$ns' name: 'rpc' ";

// The provider has the test's own name, and a network that no dataset is on.
TEST_P(AnyAmp, ProviderSecretsAreRedactedAndCannotBeWrittenBack) {
  const std::string put = "name: '$ns' kind: 'evm-rpc' config_json: '$0'";
  Ok<v1::PutProviderRequest>(put,
                             R"({"network": "e2e-unused", "url": "https://rpc.invalid/SECRET"})");
  const auto hidden = Has(R"(controller: 'eu' name: '$ns' kind: 'evm-rpc' network: 'e2e-unused'
      redacted: true config_json: '{"network":"e2e-unused","url":"[REDACTED]"}')");
  const v1::Provider provider = Ok<v1::GetProviderRequest>("name: '$ns'").provider();
  EXPECT_THAT(provider, hidden);
  // Listed providers may be other people's, so only this one is ever revealed.
  EXPECT_THAT(All<v1::ListProvidersRequest>("page_size: 1").providers(), Contains(hidden));

  EXPECT_THAT(Try<v1::PutProviderRequest>(put, provider.config_json()),
              Fails(kInvalidArgument, "INVALID_REQUEST", "[REDACTED]"));
  const auto revealed = Ok<v1::GetProviderRequest>("name: '$ns' reveal_secrets: true").provider();
  EXPECT_THAT(revealed.config_json(), HasSubstr("https://rpc.invalid/SECRET"));
  EXPECT_FALSE(revealed.redacted());

  Ok<v1::DeleteProviderRequest>("name: '$ns'");
  Ok<v1::DeleteProviderRequest>("name: '$ns'");
  EXPECT_THAT(Try<v1::GetProviderRequest>("name: '$ns'"), Fails(kNotFound, "PROVIDER_NOT_FOUND"));
}

void ExpectNoConfigMaps(const Caller& caller) {
  const auto unsupported = Fails(kUnimplemented, "UNSUPPORTED_FEATURE", "config maps");
  const std::string write = std::string(kMapName) + "kind: 'evm-rpc' data_json: '{}'";
  EXPECT_THAT(caller.Try<v1::ListConfigMapsRequest>("namespace: '$ns'"), unsupported);
  EXPECT_THAT(caller.Try<v1::GetConfigMapRequest>(kMapName), unsupported);
  EXPECT_THAT(caller.Try<v1::PutConfigMapRequest>(write), unsupported);
  EXPECT_THAT(caller.Try<v1::UpdateConfigMapRequest>(write), unsupported);
  EXPECT_THAT(caller.Try<v1::DeleteConfigMapRequest>(kMapName), unsupported);
}

TEST_P(AnyAmp, ConfigMapsHaveConditionalWritesWhereAmpHasThem) {
  if (!Since(kNovember)) return ExpectNoConfigMaps(*this);
  const std::string data = R"({"limit":18446744073709551615,"url":"${{ env.URL }}"})";
  const std::string write = std::string(kMapName) + "data_json: '$0' $1";
  const auto not_found = Fails(kNotFound, "CONFIG_MAP_NOT_FOUND");
  EXPECT_THAT(Try<v1::UpdateConfigMapRequest>(write, data, ""), not_found);
  EXPECT_THAT(Try<v1::PutConfigMapRequest>(write, "[]", "kind: 'evm-rpc'"),
              Fails(kInvalidArgument, "INVALID_DOCUMENT", "data_json"));

  const auto first = Ok<v1::PutConfigMapRequest>(write, "{}", "kind: 'evm-rpc'").config_map();
  const auto second = Ok<v1::UpdateConfigMapRequest>(write, data, "").config_map();
  EXPECT_NE(second.id(), first.id());
  const std::string stale = Text("kind: 'other' if_match: '$0'", first.id());
  EXPECT_THAT(Try<v1::PutConfigMapRequest>(write, "{}", stale),
              Fails(kAborted, "CONFIG_MAP_CHANGED"));
  EXPECT_THAT(Try<v1::UpdateConfigMapRequest>(write, "{}", stale),
              Fails(kAborted, "CONFIG_MAP_CHANGED"));

  const std::string current =
      Text(kMapName) + Text("controller: 'eu' kind: 'evm-rpc' id: '$0'", second.id());
  EXPECT_THAT(Ok<v1::GetConfigMapRequest>(kMapName),
              Has("config_map { $0 data_json: '$1' }", current, data));
  const auto list = Ok<v1::ListConfigMapsRequest>("namespace: '$ns'");
  ASSERT_THAT(list, Has("config_maps { $0 created_at {} updated_at {} }", current));
  EXPECT_EQ(list.config_maps(0).data_json(), "");

  Ok<v1::DeleteConfigMapRequest>(kMapName);
  Ok<v1::DeleteConfigMapRequest>(kMapName);
  EXPECT_THAT(Try<v1::GetConfigMapRequest>(kMapName), not_found);
}

}  // namespace
}  // namespace e2e
