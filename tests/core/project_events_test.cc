// From an ABI to the SQL of its tables. tests/amp/test_events.py runs that SQL on a real Amp.

#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "server/project/definition/abi.h"
#include "server/project/definition/address.h"
#include "server/project/definition/event_names.h"
#include "server/project/definition/events.h"

namespace ampgw::project {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;

class EventTablesTest : public testing::Test {
 protected:
  using Sql = std::map<std::string, std::string>;

  static constexpr char kUsdc[] = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48";

  static std::string Golden(absl::string_view name) {
    const std::ifstream file(absl::StrCat(AMPGW_SOURCE_DIR "/tests/core/golden/events/", name));
    std::ostringstream text;
    text << file.rdbuf();
    return text.str();
  }

  static std::string Event(absl::string_view name, absl::string_view inputs = "") {
    return absl::StrCat(R"({"type": "event", "name": ")", name, R"(", "inputs": [)", inputs, "]}");
  }
  static std::string Input(absl::string_view type, absl::string_view name = "x",
                           absl::string_view more = "") {
    return absl::StrCat(R"({"type": ")", type, R"(", "name": ")", name, "\"", more, "}");
  }
  static std::string Tuples(int depth) {
    if (depth == 0) return Input("bool");
    return Input("tuple", "t", absl::StrCat(R"(, "components": [)", Tuples(depth - 1), "]"));
  }
  static std::string Abi(const std::vector<std::string>& entries) {
    return absl::StrCat("[", absl::StrJoin(entries, ","), "]");
  }

  // Empty after an error.
  Sql Tables(const std::string& abi) {
    events_.set_abi_json(abi);
    Findings findings;
    const auto tables = EventTables(events_, "chain", "acme/token", findings);
    plan_.Clear();
    std::move(findings).MoveTo(plan_);
    EXPECT_NE(tables.has_value(), plan_.has_errors());
    return tables.value_or(Sql());
  }

  // Such as "INVALID_DOCUMENT: ...", a line for each.
  std::string Found() const {
    std::string lines;
    for (const v1::ProjectFinding& one : plan_.findings()) {
      absl::StrAppend(&lines, one.reason(), ": ", one.message(), "\n");
    }
    return lines;
  }

  std::string ErrorOf(const std::string& abi) {
    EXPECT_THAT(Tables(abi), IsEmpty());
    return Found();
  }

  std::string AsGolden(const std::string& name) {
    std::string text;
    for (const auto& [table, sql] : Tables(Golden(name + ".json"))) {
      absl::StrAppend(&text, text.empty() ? "" : "\n", "-- ", table, "\n", sql, "\n");
    }
    return text;
  }

  v1::ProjectEvents events_;
  v1::ProjectPlan plan_;
};

// The golden files never change. Other SQL has another hash, so each user's chain would sync again.
TEST_F(EventTablesTest, TheSqlIsWhatWasReleased) {
  EXPECT_EQ(AsGolden("names"), Golden("names.sql"));
  EXPECT_EQ(AsGolden("types"), Golden("types.sql"));
  events_.add_addresses(kUsdc);
  EXPECT_EQ(AsGolden("erc20"), Golden("erc20.sql"));
  events_.add_addresses("0x00000000000000000000000000000000000000ff");
  EXPECT_EQ(AsGolden("left_out"), Golden("left_out.sql"));
}

// Nor do these.
TEST_F(EventTablesTest, NamesAreInSnakeCase) {
  const std::map<std::string, std::string> names = {
      {"ERC20Transfer", "erc20_transfer"},
      {"NewURI", "new_uri"},
      {"URI", "uri"},
      {"OwnershipTransferred", "ownership_transferred"},
      {"Transfer2", "transfer2"},
      {"LOG_SWAP", "log_swap"},
      {"NFTSold", "nft_sold"},
      {"NFTsMinted", "nfts_minted"},
      {"NFTAssigned", "nft_assigned"},
      {"amount0In", "amount0_in"},
      {"sqrtPriceX96", "sqrt_price_x96"},
      {"__a$$b__", "a_b"},
      {"_1inch", "event_1inch"},
      {"$", "event"},
      {std::string(62, 'a') + "Bc", std::string(62, 'a')}};
  for (const auto& [name, table] : names) {
    EXPECT_THAT(Tables(Abi({Event(name)})), ElementsAre(Key(table)));
  }
}

TEST_F(EventTablesTest, ANumberedNameIsNeverOneThatIsWanted) {
  EXPECT_THAT(DistinctNames({"a", "a", "a_2", "a", "a_2"}),
              ElementsAre("a", "a_3", "a_2", "a_4", "a_2_2"));
  const std::string stem(61, 'a');
  EXPECT_THAT(DistinctNames({stem + "bbx", stem + "bby", stem + "ccx", stem + "ccy"}),
              ElementsAre(stem + "bb", stem + "_2", stem + "cc", stem + "_3"));
}

TEST_F(EventTablesTest, EachKindOfFileGivesTheSameTables) {
  const std::string abi = Golden("erc20.json");
  const Sql tables = Tables(abi);
  ASSERT_THAT(tables, ElementsAre(Key("approval"), Key("transfer")));
  const std::string quoted = absl::StrReplaceAll(abi, {{"\"", "\\\""}, {"\n", ""}});
  for (const std::string& file :
       {absl::StrCat(R"({"abi": )", abi, R"(, "bytecode": {"object": "0x60"}})"),
        absl::StrCat(R"({"language": "Solidity", "output": {"abi": )", abi, "}}"),
        absl::StrCat(R"({"status": "1", "result": ")", quoted, "\"}"),
        absl::StrCat("\ufeff", absl::StrReplaceAll(abi, {{"\n", "\r\n"}})),
        absl::StrReplaceAll(abi, {{"uint256", "uint"}})}) {
    EXPECT_EQ(Tables(file), tables) << file;
    EXPECT_EQ(OnlyEvents(file), OnlyEvents(abi));
  }
}

TEST_F(EventTablesTest, OnlyEventsKeepsTheTablesAndWarnings) {
  for (const char* name : {"erc20.json", "names.json", "types.json", "left_out.json"}) {
    const Sql tables = Tables(Golden(name));
    const std::string warnings = Found();
    EXPECT_EQ(Tables(OnlyEvents(Golden(name)).value()), tables);
    EXPECT_EQ(Found(), warnings);
  }
  EXPECT_THAT(OnlyEvents(Golden("erc20.json")).value(), Not(HasSubstr("totalSupply")));
}

TEST_F(EventTablesTest, OrderAndRepeatsMakeNoDifference) {
  const std::string small = Event("A", Input("bool", "value"));
  const std::string renamed = Event("A", Input("bool", "amount"));
  const std::string other = Event("A", Input("address"));
  events_.add_addresses(kUsdc);
  events_.add_addresses(absl::StrCat("0x", std::string(40, 'f')));
  const Sql tables = Tables(Abi({small, renamed, other}));
  ASSERT_THAT(tables, ElementsAre(Key("a"), Key("a_2")));
  EXPECT_THAT(tables.at("a_2"), HasSubstr("\"amount\""));

  events_.set_addresses(0, absl::StrCat("0x", std::string(40, 'F')));
  events_.add_addresses(absl::AsciiStrToLower(kUsdc));
  EXPECT_EQ(Tables(Abi({other, R"({"name": "f!"})", renamed, small, other})), tables);
  EXPECT_EQ(Found(), "");
}

TEST_F(EventTablesTest, IncludeAndExcludeKeepTheNames) {
  const std::string abi = Abi({Event("Swap"), Event("SWAP"), Event("Sync")});
  events_.add_include("Swap");
  events_.add_include("Sync");
  EXPECT_THAT(Tables(abi), ElementsAre(Key("swap_2"), Key("sync")));
  events_.add_exclude("Sync");
  EXPECT_THAT(Tables(abi), ElementsAre(Key("swap_2")));
  events_.add_exclude("Swap");
  EXPECT_THAT(ErrorOf(abi), HasSubstr("no event of the ABI is left"));
  events_.add_exclude("sync");
  EXPECT_THAT(ErrorOf(abi), HasSubstr("exclude: the ABI has no event \"sync\""));
  events_.add_include("Swap()");
  EXPECT_THAT(ErrorOf(abi), HasSubstr("include: the ABI has no event \"Swap()\""));
}

TEST_F(EventTablesTest, WarnsOfWhatItLeavesOutUnlessThatIsExcluded) {
  EXPECT_THAT(Tables(Golden("left_out.json")),
              ElementsAre(Key("cut"), Key("kept"), Key("selectors")));
  EXPECT_EQ(plan_.findings_size(), 6);
  for (const char* warning :
       {"event Either has no table: the ABI has it more than once",
        "event Hidden has no table: it is anonymous",
        "event Moved has no table: Amp cannot decode the type Library.Kind",
        "event Rate has no table: Amp cannot decode the type ufixed128x18",
        "table cut has no column cuts", "table selectors has no column selectors"}) {
    EXPECT_THAT(Found(), HasSubstr(absl::StrCat("EVENT_LEFT_OUT: ", warning)));
  }
  for (const char* name : {"Either", "Hidden", "Moved", "Rate", "Cut.cuts", "Selectors"}) {
    events_.add_exclude(name);
  }
  EXPECT_THAT(Tables(Golden("left_out.json")), ElementsAre(Key("cut"), Key("kept")));
  EXPECT_EQ(Found(), "");
  events_.add_exclude("Cut.init");
  EXPECT_THAT(Tables(Golden("left_out.json")), testing::IsEmpty());
  EXPECT_THAT(Found(), HasSubstr("is no column that is left out"));
}

TEST_F(EventTablesTest, AnEventThatIsLeftOutTakesNoName) {
  const std::string indexed = Input("bool", "x", R"(, "indexed": true)");
  for (const std::string& inputs :
       {Input("uint7"), Input("uint264"), Input("uint08"), Input("bytes33"), Input("bytes0"),
        Input("fixed"), Input("bool[0]"), Input("bool[4097]"), Input("bool[64][65]"),
        Input("bool[4294967296][4294967296]"), Input("bool[][][][][][][][][]"), Tuples(9),
        Input("tuple", "t", R"(, "components": [])"),
        absl::StrJoin({indexed, indexed, indexed, indexed}, ",")}) {
    EXPECT_THAT(Tables(Abi({Event("A", inputs), Event("a", Input("uint8[4096]"))})),
                ElementsAre(Key("a")));
    EXPECT_THAT(Found(), HasSubstr("EVENT_LEFT_OUT: event A has no table")) << inputs;
  }
}

TEST_F(EventTablesTest, SaysWhyAFileIsNoAbi) {
  const std::map<std::string, std::string> errors = {
      {"", "is not JSON"},
      {"7", "found no ABI"},
      {R"({"bytecode": "0x"})", "found no ABI"},
      {R"({"result": "Contract source code not verified"})", "not verified"},
      {"[]", "has no events"},
      {R"([{"type": "function", "name": "f"}])", "has no events"},
      {R"j(["event Paused()"])j", "human-readable"},
      {"[7]", "expected an object"},
      {Abi({Event("A"), R"({"type": "Event", "name": "B", "inputs": []})"}), "[1].type"},
      {Abi({Event("A", Input("Uint256"))}), "a Solidity type"},
      {R"([{"type": "event", "name": "A"}])", "inputs"},
      {R"([{"type": "event", "name": "A", "name": "B", "inputs": []}])", "no key repeats"},
      {Abi({Event("A", Input("tuple"))}), "components"},
      {Abi({Event("A", Input("bool", "x", R"(, "indexed": "true")"))}), "indexed"},
      {Abi({Event("A", Tuples(33))}), "at most 32 levels"},
      {std::string(100'000, '['), "is not JSON"}};
  for (const auto& [file, error] : errors) {
    EXPECT_THAT(ErrorOf(file), testing::AllOf(HasSubstr("INVALID_DOCUMENT"), HasSubstr(error)));
    EXPECT_FALSE(OnlyEvents(file).ok());
  }
}

TEST_F(EventTablesTest, NoTextOfAnAbiBecomesSql) {
  for (const std::string text :
       {"a'b", "a\\\"b", "a b", "a,b", "a)", "a--", "1a", "é", "a\\u0000", "{{a}}"}) {
    EXPECT_THAT(ErrorOf(Abi({Event(text)})), HasSubstr("[0].name: expected a Solidity name"));
    EXPECT_THAT(ErrorOf(Abi({Event("A", Input("bool", text))})), HasSubstr("inputs[0].name"));
    EXPECT_THAT(ErrorOf(Abi({Event("A", Input(text))})), HasSubstr("inputs[0].type"));
  }
  for (const char* type : {"", "[]", "bool[", "bool[]]", "bool[01]", "bool[+1]", "bool[ 1]",
                           "bool[]x", "(bool,bool)", "bool[99999999999999999999]"}) {
    EXPECT_THAT(ErrorOf(Abi({Event("A", Input(type))})), HasSubstr("inputs[0].type")) << type;
  }
}

TEST_F(EventTablesTest, RefusesWhatIsTooLarge) {
  EXPECT_THAT(ErrorOf(Abi({Event(std::string(256, 'a'))})), HasSubstr("at most 255"));
  EXPECT_THAT(ErrorOf(Abi(std::vector(1001, Event("A")))), HasSubstr("at most 1000 events"));
  EXPECT_THAT(ErrorOf(Abi({Event("A", absl::StrJoin(std::vector(20'001, Input("bool")), ","))})),
              HasSubstr("20000 arguments"));

  for (int one = 0; one < 1000; ++one) events_.add_addresses(absl::StrFormat("0x%040x", one));
  std::vector<std::string> events;
  while (events.size() < 12) events.push_back(Event(absl::StrCat("E", events.size())));
  EXPECT_EQ(Tables(Abi(events)).size(), 12);
  while (events.size() < 14) events.push_back(Event(absl::StrCat("E", events.size())));
  EXPECT_THAT(ErrorOf(Abi(events)), HasSubstr("more than 1 MiB of SQL"));
  events_.add_addresses(kUsdc);
  EXPECT_THAT(ErrorOf(Abi({Event("A")})), HasSubstr("at most 1000 addresses"));
}

TEST_F(EventTablesTest, AMistakeIsReportedWhereItWasMade) {
  events_.mutable_location()->set_file("amp-project.toml");
  events_.mutable_abi_location()->set_file("abi/token.json");
  events_.add_addresses("0x12");
  ErrorOf("[]");
  ASSERT_EQ(plan_.findings_size(), 2);
  EXPECT_THAT(Describe(plan_.findings(0)), HasSubstr("abi/token.json: acme/token: the ABI has no"));
  EXPECT_THAT(Describe(plan_.findings(1)), HasSubstr("amp-project.toml: acme/token: address"));
}

TEST(CheckAddress, MixedCaseMustPassTheChecksum) {
  // The examples of EIP-55.
  for (const std::string address :
       {"0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed", "0xfB6916095ca1df60bB79Ce92cE3Ea74c37c5d359",
        "0xdbF03B407c01E7cD3CBea99509d93f8DDDC8C6FB",
        "0xD1220A0cf47c7B9Be7A2E6BA89F429762e7b9aDb"}) {
    EXPECT_TRUE(CheckAddress(address).ok()) << address;
    EXPECT_TRUE(CheckAddress(absl::AsciiStrToLower(address)).ok());
    EXPECT_TRUE(CheckAddress("0x" + absl::AsciiStrToUpper(address.substr(2))).ok());
    for (size_t at = 2; at < address.size(); ++at) {
      std::string typo = address;
      typo[at] = typo[at] == '0' ? '1' : '0';
      EXPECT_THAT(std::string(CheckAddress(typo).message()), HasSubstr("checksum")) << typo;
    }
  }
}

TEST(CheckAddress, NeedsThePrefixAndFortyDigits) {
  const std::string digits(39, '1');
  for (const std::string& text : {std::string(), digits + "1", "0x" + digits, "0x11" + digits,
                                  "0X1" + digits, "0xg" + digits, "0x1" + digits + " "}) {
    EXPECT_THAT(std::string(CheckAddress(text).message()), HasSubstr("40 hexadecimal")) << text;
  }
}

}  // namespace
}  // namespace ampgw::project
