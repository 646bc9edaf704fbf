// `raw`, and `events` beside the rest of a dataset.
#include <array>
#include <fstream>

#include "server/project/definition/raw.h"
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

// The file never changes: with another manifest, every user would sync a whole chain again.
TEST(RawManifest, IsAsItWasReleased) {
  std::ifstream golden(AMPGW_SOURCE_DIR "/tests/core/golden/evm-rpc.json");
  v1::ProjectRaw raw;
  MergeText("kind: 'evm-rpc' network: 'mainnet' start_block: 21000000", raw);
  EXPECT_EQ(project::RawManifest(raw, {}).value() + "\n",
            std::string(std::istreambuf_iterator<char>(golden), {}));
}

class Generating : public ProjectFixture {
 protected:
  Generating() {
    project.clear_datasets();
    MergeText(R"(
      datasets { name: 'chain' version: '1.0.0' raw { kind: 'evm-rpc' network: 'devnet' } }
      datasets { name: 'token' version: '1.0.0' events { source: 'chain' abi_json:
        '[{"type": "event", "name": "Paid", "inputs": [{"name": "to", "type": "address"},'
        '{"name": "value", "type": "uint256"}]}]' } })",
              project);
  }
  std::string FirstError() { return Plan().findings(0).message(); }
};
INSTANTIATE_TEST_SUITE_P(Amp, Generating, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(Generating, GivesAProjectThatAppliesAndExports) {
  Edit("token", R"(tables { name: 'own' sql: 'SELECT "to" FROM self.paid' })");
  MustApply();
  EXPECT_THAT(eu.Do("GET", Path("acme/token@latest")), AllOf(HasSubstr("own"), HasSubstr("paid")));
  EXPECT_FALSE(Plan().has_changes());
  project = Must<v1::ExportProjectResponse>("namespace: 'acme'").project();
  EXPECT_FALSE(Plan().has_changes());
}

TEST_P(Generating, TheExamplesManifestKeepsItsDataUnderRaw) {
  std::ifstream example(AMPGW_SOURCE_DIR "/examples/manifests/eth.json");
  eu.Register("acme/chain@1.0.0", std::string(std::istreambuf_iterator<char>(example), {}));
  Spec("chain").mutable_raw()->set_network("mainnet");
  EXPECT_EQ(Plan().datasets(0).manifest_hash(), HashOf("acme/chain@1.0.0"));
}

TEST_P(Generating, AnOverrideReplacesSingleFields) {
  MergeText("controller: 'eu' dataset { name: 'chain' raw { start_block: 7 } }",
            *project.add_overrides());
  MustApply();
  EXPECT_THAT(eu.Do("GET", Path("acme/chain@latest") + "/manifest"),
              AllOf(HasSubstr(R"("start_block":7)"), HasSubstr("devnet")));
}

TEST_P(Generating, RefusesToOrderAWideIntegerAsText) {
  Edit("token", "checks { name: 'c' }");
  v1::ProjectTable& table = *AddDerived("whales", "token").mutable_tables(0);
  const auto errors = [&](const char* rest) {
    table.set_sql(StrCat("SELECT block_num FROM src.", rest));
    Spec("token").mutable_checks(0)->set_sql(StrCat("SELECT * FROM self.", rest));
    return ErrorsIn(Plan());
  };
  for (const char* wrong :
       {"paid WHERE value > 1000", R"(paid p WHERE p."value"<=-1e6)", "paid p WHERE 5 < p.value",
        "paid WHERE (value) >= power(10, 6)", "paid WHERE block_num < (value)",
        "paid WHERE greatest(value, 1) = 1", "paid WHERE value NOT BETWEEN 1 AND 9"}) {
    EXPECT_THAT(errors(wrong), ElementsAre("INVALID_SQL acme/token", "INVALID_SQL acme/whales"))
        << wrong;
  }
  for (const char* right :
       {"paid WHERE CAST(value AS DOUBLE) > 1000",
        "paid WHERE value::double > 1 AND 1 < value::double",
        "paid WHERE value <> 0 AND length(value) > 1 AND block_num > 1", "other WHERE value > 1",
        "paid, (SELECT 1 AS value) n WHERE n.value > 1"}) {
    EXPECT_THAT(errors(right), IsEmpty()) << right;
  }
}

TEST_P(Generating, FollowsAWideIntegerDownTheGraph) {
  v1::ProjectDataset& whales = AddDerived("whales", "token");
  whales.mutable_tables(0)->set_sql("SELECT * FROM src.paid");
  MergeText(
      R"(tables { name: 'a' sql: 'SELECT u.value AS amount, CAST(value AS DOUBLE) AS value FROM self.u' }
               tables { name: 'u' sql: 'SELECT value FROM self.t' })",
      whales);
  v1::ProjectCheck& check = *AddDerived("top", "whales", "a").add_checks();
  check.set_name("c");
  check.set_sql("SELECT * FROM src.a WHERE value > 1");
  EXPECT_THAT(ErrorsIn(Plan()), IsEmpty());
  check.set_sql("SELECT * FROM src.a WHERE amount > 1");
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("INVALID_SQL acme/top"));
}

TEST_P(Generating, NamesTheCauseOfAMistake) {
  const v1::Project good = project;
  const std::array<const char*, 3> cases[] = {
      {"chain", "raw { kind: 'solana' }", "ampctl manifest generate"},
      {"chain", "raw { network: 'Main Net' }", "lower-case"},
      {"chain", "manifest_json: '{}'", "not both"},
      {"chain", "tables { name: 'calls' not_null: 'a' }", "blocks, logs, transactions"},
      {"token", "events { source: 'chian' }", "no dataset of this project"},
      {"token",
       "events { source: 'other/chain@1.0.0' } dependencies { alias: 'chain' dataset: 'chain' }",
       "give it another"},
      {"token", "tables { name: 'paid' sql: 'SELECT 1' }", "exclude"},
      {"token", "tables { name: 'payed' not_null: 'to' }", "is not one of paid"},
      {"token", R"(tables { name: 'paid' options_json: '{"input": 1}' })", "no option"}};
  for (const auto& [dataset, fields, cause] : cases) {
    project = good;
    Edit(dataset, fields);
    EXPECT_THAT(FirstError(), HasSubstr(cause)) << fields;
  }
}

}  // namespace
}  // namespace ampgw::test
