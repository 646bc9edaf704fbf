// The input is the SQL of one table.
#include <optional>
#include <set>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "server/amp/rules/content.h"
#include "server/inventory/sql_use.h"
#include "tests/fuzz/targets.h"

namespace ampgw::fuzz {
namespace {

// A plan compares these, so any difference here is a change that no apply can finish.
void CheckNormalizedSql(const std::string& sql) {
  const std::string plain = amp::NormalizeSql(sql);
  Require(amp::NormalizeSql(plain) == plain);
  Require(amp::NormalizeSql(absl::StrReplaceAll(sql, {{"\n", "\r\n"}})) == plain);
  Require(amp::NormalizeSql("\ufeff \n" + sql + "\u00a0\r\n") == plain);
  Require(IsUtf8(plain) && !absl::StrContains(plain, "\r\n"));
  Require(absl::StripAsciiWhitespace(plain) == plain);
}

void CheckNamedTables(const std::string& sql) {
  const auto named_in = [](const std::string& text) {
    return inventory::TablesNamedIn(text, "eth");
  };
  const std::optional<std::set<std::string>> tables = named_in(sql);
  const std::string lower = absl::AsciiStrToLower(sql);
  Require(named_in("/* eth.a /* it's */ */ -- eth.b\n" + sql) == tables);
  if (tables.has_value()) {
    for (const std::string& table : *tables)
      Require(IsUtf8(table) && absl::StrContains(lower, table));
    Require(named_in("eth . \"First\" " + sql).value().contains("first"));
  }
  // Only a dollar quote's tag depends on its case.
  if (!absl::StrContains(sql, '$')) Require(named_in(absl::AsciiStrToUpper(sql)) == tables);
  // A string literal hides all that is in it, and nothing after it.
  const std::string literal = "'" + absl::StrReplaceAll(sql, {{"'", "''"}}) + "'";
  Require(named_in(literal + " eth.last") == std::set<std::string>{"last"});
}

}  // namespace

void FuzzSql(const std::string& input) {
  if (!IsUtf8(input)) return;
  CheckNormalizedSql(input);
  CheckNamedTables(input);
}

}  // namespace ampgw::fuzz
