// Documents that callers store: providers, config maps, descriptors and built manifests.
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class DocumentsTest : public OneController {
 protected:
  static std::string Nested(int depth) {
    std::string text = "{}";
    for (int level = 1; level < depth; ++level) text = StrCat(R"({"a":)", text, "}");
    return Literal(text);
  }
  absl::StatusOr<v1::PutConfigMapResponse> Put(const std::string& if_match) {
    return Run<v1::PutConfigMapResponse>(
        StrCat(map, "kind: 'k' data_json: '{}' if_match: ", Literal(if_match)));
  }

  const std::string map = "namespace: 'acme' name: 'rpc' ";
};

TEST_F(DocumentsTest, OnlyWhatCanBeReadBackIsAccepted) {
  const auto too_deep = AllOf(Fails(kInvalidArgument, "INVALID_DOCUMENT"), Says("nested deeper"));
  const std::string provider = "name: 'rpc' kind: 'evm-rpc' config_json: ";
  EXPECT_THAT(Run<v1::PutProviderResponse>(provider + Nested(63)), too_deep);
  Must<v1::PutProviderResponse>(provider + Nested(62));
  EXPECT_EQ(Must<v1::ListProvidersResponse>("").providers_size(), 1);

  EXPECT_THAT(Run<v1::PutConfigMapResponse>(map + "kind: 'k' data_json: " + Nested(64)), too_deep);
  Must<v1::PutConfigMapResponse>(map + "kind: 'k' data_json: " + Nested(63));
  EXPECT_EQ(Literal(Must<v1::GetConfigMapResponse>(map).config_map().data_json()), Nested(63));

  EXPECT_THAT(Run<v1::CreateJobResponse>("descriptor_json: " + Nested(62)), too_deep);
}

TEST_F(DocumentsTest, ANetworkIsSentForNewTablesOnlyWhenGiven) {
  std::string sent;
  eu.tamper = [&sent](const ampsim::Request& request, ampsim::Reply&) {
    if (request.target != "/schema" && absl::StrContains(request.body, "tables"))
      sent = request.body;
  };
  const std::string sql = "value: 'SELECT block_num FROM eth.blocks' } ";
  Must<v1::RegisterDerivedDatasetResponse>(
      "dataset: 'acme/gas@1.0.0' dependencies { key: 'eth' value: 'acme/eth@1.0.0' } "
      "tables { key: 'a' " +
      sql);
  EXPECT_THAT(sent, AllOf(HasSubstr("eth.blocks"), Not(HasSubstr("network"))));
  Must<v1::AddTablesResponse>(
      "dataset: 'acme/gas@1.0.0' new_version: '1.1.0' network: 'base' tables { key: 'b' " + sql);
  const json::Document body = json::Document::Parse(sent).value();
  const json::Value tables = body.root()["manifest"]["tables"];
  EXPECT_FALSE(tables["a"]["network"].present());
  EXPECT_EQ(tables["b"]["network"].String(), "base");
}

TEST_F(DocumentsTest, IfMatchIsQuotedOnce) {
  std::string sent;
  eu.tamper = [&sent](const ampsim::Request& request, ampsim::Reply&) {
    if (request.headers.contains("if-match")) sent = request.headers.at("if-match");
  };
  const std::string first = Put("").value().config_map().id();
  EXPECT_EQ(sent, "");
  const std::string second = Put(first).value().config_map().id();
  EXPECT_EQ(sent, "\"" + first + "\"");
  EXPECT_THAT(Put("\"" + second + "\""), IsOk());
  EXPECT_EQ(sent, "\"" + second + "\"");
  EXPECT_THAT(Put(R"(a","b)"), Fails(kInvalidArgument, "INVALID_REQUEST"));
}

TEST_F(DocumentsTest, AnOldGenerationNeverReachesAnAmpThatWouldIgnoreIt) {
  const auto changed = Fails(kAborted, "CONFIG_MAP_CHANGED");
  EXPECT_THAT(Put("none-yet"), changed);
  const std::string old = Put("").value().config_map().id();
  Put("").value();
  EXPECT_THAT(Put(old), changed);
  EXPECT_THAT(Run<v1::UpdateConfigMapResponse>(map + "data_json: '{}' if_match: " + Literal(old)),
              changed);
  EXPECT_EQ(eu.Requests("PUT /configmaps/{namespace}/{name}"), 2);
}

}  // namespace
}  // namespace ampgw::test
