#include "server/project/definition/text_numbers.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/amp/rules/sql_words.h"
#include "server/project/definition/checks.h"

namespace ampgw::project {
namespace {

// Empty if there is none. `sources` are by alias.
std::string ColumnComparedAsText(const std::string& sql,
                                 const std::map<std::string, const TextNumbers*>& sources) {
  std::vector<std::string> words;
  for (const absl::string_view token :
       amp::SqlTokens(sql).value_or(std::vector<absl::string_view>())) {
    if (amp::IsComment(token)) continue;
    words.push_back(
        absl::AsciiStrToLower(token[0] == '"' ? token.substr(1, token.size() - 2) : token));
  }
  // Past either end there is nothing.
  const auto word = [&words](size_t at) { return at < words.size() ? words[at] : ""; };
  std::set<const std::set<std::string>*> tables;
  std::set<std::string> redefined;
  for (size_t at = 0; at < words.size(); ++at) {
    if (words[at] == "as") redefined.insert(word(at + 1));
    const auto source = sources.find(words[at]);
    if (source == sources.end() || word(at + 1) != ".") continue;
    const auto table = source->second->find(word(at + 2));
    if (table != source->second->end()) tables.insert(&table->second);
  }
  const auto orders = [&](size_t at) { return word(at) == "<" || word(at) == ">"; };
  const auto is_number = [&](size_t at) { return absl::ascii_isdigit(word(at)[0]); };
  const auto is_text_number = [&](size_t at) {
    const std::string column = word(at);
    return !redefined.contains(column) &&
           std::ranges::any_of(tables, [&](const auto* one) { return one->contains(column); });
  };
  for (size_t at = 1; at < words.size(); ++at) {
    const bool is_between = words[at] == "between";
    // Not `<>`, or a shift.
    if (!is_between && (!orders(at) || orders(at - 1) || orders(at + 1))) continue;
    const size_t left = at - (word(at - 1) == "not" ? 2 : 1);
    size_t right = at + (word(at + 1) == "=" ? 2 : 1);
    if (is_number(right + (word(right) == "-" ? 1 : 0)) && is_text_number(left)) return word(left);
    if (word(right + 1) == ".") right += 2;
    if (is_number(left) && word(right + 1) != ":" && is_text_number(right)) return word(right);
  }
  return "";
}

}  // namespace

void FindTextComparisons(const Wanted& all, const WantedDataset& reader, Findings& findings) {
  std::map<std::string, const TextNumbers*> sources = {{kSelf, &reader.text_numbers}};
  for (const WantedDependency& one : reader.dependencies) {
    if (one.index) sources[absl::AsciiStrToLower(one.alias)] = &all[*one.index].text_numbers;
  }
  std::erase_if(sources, [](const auto& source) { return source.second->empty(); });
  if (sources.empty()) return;
  const auto look = [&](const char* kind, const auto& query) {
    const std::string column = ColumnComparedAsText(query.sql(), sources);
    if (column.empty()) return;
    findings.Error(reader.At(query.location()), finding::kInvalidSql,
                   absl::StrCat(kind, " ", query.name(), ": ", column,
                                " has 256 bits and is text, so Amp would compare it as text, where "
                                "'5' is above 1000: write CAST(\"",
                                column, "\" AS DOUBLE)"));
  };
  for (const v1::ProjectTable& table : reader.spec.tables()) {
    if (!reader.text_numbers.contains(table.name())) look("table", table);
  }
  for (const v1::ProjectCheck& check : reader.spec.checks()) look("check", check);
}

}  // namespace ampgw::project
