#include "gmock/gmock.h"
#include "server/inventory/sql_use.h"

namespace ampgw::inventory {
namespace {

using testing::ElementsAre;
using testing::Optional;

TEST(SqlUse, FindsTheTableBehindEveryKindOfQuoteAndComment) {
  for (const char* sql : {
           "SELECT $$it's$$ AS x FROM eth.logs",
           "SELECT $a$ $$ it's eth.blocks $a$ AS x FROM eth.logs",
           "SELECT 1$$'$$ FROM eth.logs",
           "SELECT a$$b FROM eth.logs WHERE c$$d = $1",
           "/* a /* b */ it's eth.blocks */ SELECT x FROM eth.logs",
           "/*/ it's */ SELECT x FROM eth.logs -- it's eth.blocks",
           "SELECT 'it''s eth.blocks', 'C:\\', x'ff' FROM eth.logs",
           "SELECT \"it's\", `\"` FROM \"eth\" /**/ . `logs`",
           "SELECT x FROM 'eth'.'logs'",
           "SELECT x FROM\u00a0eth.logs\u2003WHERE true",
       }) {
    EXPECT_THAT(TablesNamedIn(sql, "eth"), Optional(ElementsAre("logs"))) << sql;
  }
  EXPECT_THAT(TablesNamedIn("SELECT x FROM eth.logs$2", "eth"), Optional(ElementsAre("logs$2")));
}

TEST(SqlUse, SqlThatCannotBeReadUsesEverything) {
  for (const char* sql :
       {"SELECT E'it\\'s', 'x' FROM eth.logs -- '", "SELECT q'[it's]' FROM eth.logs -- '",
        "SELECT r'''it's''' FROM eth.logs -- '", "SELECT 1 /*! FROM eth.logs */", "SELECT 'open",
        "SELECT $$open", "SELECT /* /* */", "SELECT '"}) {
    v1::DescribeDatasetResponse reader;
    reader.add_tables()->set_sql(sql);
    EXPECT_TRUE(
        ReadsTable({.kind = "manifest", .sql_by_table = {{"t", sql}}}, "eth", "transactions"))
        << sql;
    EXPECT_TRUE(UsesColumn(reader, "eth", "transactions", "gas")) << sql;
  }
}

}  // namespace
}  // namespace ampgw::inventory
