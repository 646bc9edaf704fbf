#include "server/project/definition/text_numbers.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/amp/rules/sql_words.h"
#include "server/project/definition/checks.h"

namespace ampgw::project {
namespace {

// Of one query. It keeps the work linear however wide an event is.
constexpr size_t kMostColumnsFollowed = 100;

using ColumnSet = std::set<std::string>;
// By alias.
using TextSources = std::map<std::string, const TextNumbers*>;

class QueryWords {
 public:
  explicit QueryWords(const std::string& sql) {
    for (const absl::string_view token : amp::SqlCode(sql))
      words_.push_back(absl::AsciiStrToLower(amp::UnquotedName(token)));
  }

  std::vector<std::string> TablesOf(const std::string& alias) const {
    std::vector<std::string> tables;
    for (size_t at = 0; at < words_.size(); ++at) {
      if (words_[at] == alias && Word(at + 1) == ".") tables.push_back(Word(at + 2));
    }
    return tables;
  }

  // The names that stand for such a column in the query, and so may in its result.
  ColumnSet Columns(const TextSources& sources) const {
    ColumnSet columns;
    std::set<const ColumnSet*> seen;
    for (size_t at = 0; at < words_.size(); ++at) {
      const auto source = sources.find(words_[at]);
      if (source == sources.end() || Word(at + 1) != ".") continue;
      const auto table = source->second->find(Word(at + 2));
      if (table == source->second->end() || !seen.insert(&table->second).second) continue;
      for (const std::string& column : table->second) {
        if (columns.size() == kMostColumnsFollowed) break;
        columns.insert(column);
      }
    }
    ColumnSet named = columns;
    for (size_t at = 1; at < words_.size(); ++at) {
      if (words_[at] != "as") continue;
      if (columns.contains(OperandBefore(at))) {
        named.insert(Word(at + 1));
      } else {
        named.erase(Word(at + 1));
      }
    }
    return named;
  }

  // One of `columns` whose order counts, or empty.
  std::string Ordered(const ColumnSet& columns) const {
    static const ColumnSet kOrdering = {"max", "min", "greatest", "least"};
    const auto is_sign = [this](size_t at) { return Word(at) == "<" || Word(at) == ">"; };
    for (size_t at = 1; at < words_.size(); ++at) {
      // Not `<>`, or a shift.
      const bool compares =
          words_[at] == "between" || (is_sign(at) && !is_sign(at - 1) && !is_sign(at + 1));
      if (!compares && !(kOrdering.contains(words_[at]) && Word(at + 1) == "(")) continue;
      std::string left = compares ? OperandBefore(Word(at - 1) == "not" ? at - 1 : at) : "";
      std::string right = OperandAfter(Word(at + 1) == "=" ? at + 1 : at);
      if (columns.contains(left)) return left;
      if (columns.contains(right)) return right;
    }
    return "";
  }

 private:
  // Past either end there is nothing.
  std::string Word(size_t at) const { return at < words_.size() ? words_[at] : ""; }

  // Each gives the name that stands there by itself, or some other word.
  std::string OperandBefore(size_t at) const {
    static const ColumnSet kBeforeGroup = {"where", "and", "or", "not", "on", "when", "(", ","};
    // A type, as in `value::double`.
    if (Word(at - 2) == ":") return "";
    const size_t open = at - (Word(at - 3) == "." ? 5 : 3);
    const bool in_brackets =
        Word(at - 1) == ")" && Word(open) == "(" && kBeforeGroup.contains(Word(open - 1));
    return Word(at - (in_brackets ? 2 : 1));
  }
  std::string OperandAfter(size_t at) const {
    at += Word(at + 1) == "(" ? 2 : 1;
    if (Word(at + 1) == ".") at += 2;
    return Word(at + 1) == ":" || Word(at + 1) == "(" ? "" : Word(at);
  }

  std::vector<std::string> words_;
};

// Adds the columns of the dataset's own SQL to `own`, which is among `sources`.
void FollowColumns(const WantedDataset& dataset, const TextSources& sources, TextNumbers& own,
                   Findings& findings) {
  const auto look = [&](const char* kind, const auto& query, const QueryWords& words) {
    ColumnSet columns = words.Columns(sources);
    if (const std::string column = words.Ordered(columns); !column.empty()) {
      findings.Error(
          dataset.At(query.location()), finding::kInvalidSql,
          absl::StrCat(kind, " ", query.name(), ": ", column,
                       " has 256 bits and is text, so Amp would compare it as text, ",
                       "where '5' is above 1000: write CAST(\"", column, "\" AS DOUBLE)"));
    }
    return columns;
  };
  std::map<std::string, const v1::ProjectTable*> unseen;
  for (const v1::ProjectTable& table : dataset.spec.tables()) {
    if (!own.contains(table.name())) unseen[absl::AsciiStrToLower(table.name())] = &table;
  }
  // Depth first, so that a table comes after the siblings that it reads.
  struct Visit {
    const v1::ProjectTable* table;
    QueryWords words;
    std::vector<std::string> siblings = words.TablesOf(kSelf);
  };
  std::vector<Visit> path;
  while (!unseen.empty() || !path.empty()) {
    auto next = unseen.begin();
    if (!path.empty() && path.back().siblings.empty()) {
      const Visit& done = path.back();
      own[absl::AsciiStrToLower(done.table->name())] = look("table", *done.table, done.words);
      path.pop_back();
      continue;
    }
    if (!path.empty()) {
      next = unseen.find(path.back().siblings.back());
      path.back().siblings.pop_back();
    }
    if (next == unseen.end()) continue;
    path.push_back({next->second, QueryWords(next->second->sql())});
    unseen.erase(next);
  }
  for (const v1::ProjectCheck& check : dataset.spec.checks())
    look("check", check, QueryWords(check.sql()));
}

}  // namespace

void FindTextComparisons(const Wanted& all, Findings& findings) {
  std::vector<TextNumbers> known(all.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const WantedDataset& dataset = all[index];
    TextSources sources = {{kSelf, &(known[index] = dataset.event_tables)}};
    for (const WantedDependency& one : dataset.dependencies) {
      if (one.index) sources[absl::AsciiStrToLower(one.alias)] = &known[*one.index];
    }
    const auto has_some = [](const auto& source) { return !source.second->empty(); };
    if (dataset.usable && std::ranges::any_of(sources, has_some)) {
      FollowColumns(dataset, sources, known[index], findings);
    }
  }
}

}  // namespace ampgw::project
