#include "server/project/definition/checks.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/rules/sql_words.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::project {
namespace {

// The tokens that stand for a dataset: `eth` in `FROM eth.logs` and in `eth.decode(data)`, but not
// in `eth.block_num`, where it is a table's alias. One that is missed makes Amp fail the query.
std::vector<absl::string_view> DatasetTokens(absl::string_view sql) {
  static const std::set<std::string> kEndsFrom = {"select", "where", "group",   "having", "order",
                                                  "limit",  "union", "qualify", "window", "values"};
  static const std::set<std::string> kTakesFrom = {"extract", "substring", "trim", "overlay"};
  struct Level {
    bool in_from = false;
    // As in `extract(hour FROM t.timestamp)`.
    bool in_call = false;
  };
  const std::vector<absl::string_view> tokens = amp::SqlCode(sql);
  const auto is = [&](size_t at, absl::string_view sign) {
    return at < tokens.size() && tokens[at] == sign;
  };
  std::vector<absl::string_view> found;
  std::vector<Level> levels(1);
  std::string before;
  bool table_next = false;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string word = before == "." ? "" : absl::AsciiStrToLower(tokens[at]);
    if (before != "." && is(at + 1, ".") && (table_next || is(at + 3, "("))) {
      found.push_back(tokens[at]);
    }
    const bool begins_from =
        word == "join" || (word == "from" && before != "distinct" && !levels.back().in_call);
    if (word == "(") levels.push_back({table_next, kTakesFrom.contains(before)});
    if (word == ")" && levels.size() > 1) levels.pop_back();
    if (begins_from || kEndsFrom.contains(word)) levels.back().in_from = begins_from;
    table_next = begins_from || (levels.back().in_from && (word == "," || word == "("));
    before = word;
  }
  return found;
}

absl::Status CheckOneCheck(const v1::ProjectCheck& check, const std::set<std::string>& aliases,
                           const std::set<std::string>& own) {
  const auto refuse = [&](const std::string& why) {
    return call::Error(absl::StatusCode::kInvalidArgument, finding::kInvalidSql,
                       absl::StrCat("check ", check.name(), ": ", why));
  };
  const auto words = amp::SqlWords(check.sql());
  if (!words) return refuse("a quote or a comment does not end, or has backslashes in it");
  if (words->empty()) return refuse("it has no SQL");
  if (std::find(words->begin(), words->end() - 1, ";") != words->end() - 1) {
    return refuse("it must be one query");
  }
  for (const absl::string_view token : DatasetTokens(check.sql())) {
    if (own.contains(amp::UnquotedName(token))) {
      return refuse(absl::StrCat(token, " is what is published, and not the new data: write self ",
                                 "or an alias, or add @latest if you mean that"));
    }
    if (aliases.contains(amp::UnquotedName(token)) || absl::StrContains(token, '/')) continue;
    return refuse(absl::StrCat(call::Quoted(amp::UnquotedName(token)), " is not one of ",
                               absl::StrJoin(aliases, ", ")));
  }
  return absl::OkStatus();
}

}  // namespace

void AddShorthandChecks(WantedDataset& dataset, Findings& findings) {
  std::set<std::string> names;
  for (v1::ProjectCheck& check : *dataset.spec.mutable_checks()) {
    check.set_sql(amp::NormalizeSql(check.sql()));
    const auto is_letter = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
    const bool valid = !check.name().empty() && std::ranges::all_of(check.name(), is_letter);
    if (valid && names.insert(check.name()).second) continue;
    findings.Error(
        dataset.At(check.location()), reason::kInvalidName,
        absl::StrCat("check ", call::Quoted(check.name()),
                     valid ? " is given twice" : " needs a name of letters, digits and _"));
  }
  for (const v1::ProjectTable& table : dataset.spec.tables()) {
    // Each check would repeat a name of any length. The table is refused later.
    if (!amp::CheckTableName(table.name()).ok()) continue;
    const std::string from = absl::StrCat(" FROM ", kSelf, ".", amp::QuotedName(table.name()));
    const auto add = [&](const char* kind, const std::string& columns, const std::string& sql) {
      v1::ProjectCheck& check = *dataset.spec.add_checks();
      check.set_name(absl::StrCat(kind, "_", table.name(), "_", columns));
      check.set_sql(sql);
      *check.mutable_location() = table.location();
    };
    for (const v1::ProjectKey& key : table.unique()) {
      if (key.columns().empty()) {
        findings.Check(dataset.At(table.location()),
                       call::InvalidRequest("each entry of unique needs a column"));
        continue;
      }
      std::vector<std::string> columns;
      for (const std::string& column : key.columns()) columns.push_back(amp::QuotedName(column));
      const std::string list = absl::StrJoin(columns, ", ");
      add("unique", absl::StrJoin(key.columns(), "_"),
          absl::StrCat("SELECT ", list, ", count(*) AS \"rows with it\"", from, " WHERE ",
                       absl::StrJoin(columns, " IS NOT NULL AND "), " IS NOT NULL GROUP BY ", list,
                       " HAVING count(*) > 1"));
    }
    for (const std::string& column : table.not_null()) {
      add("not_null", column,
          absl::StrCat("SELECT *", from, " WHERE ", amp::QuotedName(column), " IS NULL"));
    }
  }
}

void FindMistakesInChecks(const Wanted& all, Findings& findings) {
  const std::set<std::string> own = NamesOf(all);
  for (const WantedDataset& dataset : all) {
    if (!dataset.usable || dataset.spec.checks().empty()) continue;
    std::set<std::string> aliases = {kSelf};
    for (const WantedDependency& source : dataset.dependencies) aliases.insert(source.alias);
    for (const v1::ProjectCheck& check : dataset.spec.checks()) {
      findings.Check(dataset.At(check.location()), CheckOneCheck(check, aliases, own));
    }
  }
}

std::string WithNames(absl::string_view sql, const std::map<std::string, std::string>& names) {
  std::string named;
  const char* copied = sql.data();
  for (const absl::string_view token : DatasetTokens(sql)) {
    const auto name = names.find(amp::UnquotedName(token));
    if (name == names.end()) continue;
    named.append(copied, token.data()).append(amp::QuotedName(name->second));
    copied = token.data() + token.size();
  }
  named.append(copied, sql.data() + sql.size());
  // So that it can be a subquery.
  const std::vector<absl::string_view> tokens = amp::SqlCode(named);
  if (tokens.empty()) return named;
  const absl::string_view last = tokens.back();
  return named.substr(0, last.data() - named.data() + (last == ";" ? 0 : last.size()));
}

std::set<std::string> FullNamesIn(absl::string_view sql) {
  std::set<std::string> names;
  for (const absl::string_view token : DatasetTokens(sql)) {
    if (absl::StrContains(token, '/')) names.insert(amp::UnquotedName(token));
  }
  return names;
}

}  // namespace ampgw::project
