#include "server/project/typed_conditions.h"

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/amp/rules/sql_words.h"

namespace ampgw::project {
namespace {

// A condition holds those of its subqueries, so each level repeats the text.
constexpr size_t kDeepestCondition = 16;

class ConditionFinder {
 public:
  explicit ConditionFinder(absl::string_view sql) : tokens_(amp::SqlCode(sql)) {}

  // By the place in the SQL where they are to be selected, the conditions as columns.
  std::map<const char*, std::string> Find() && {
    static const std::set<std::string> kEnds = {"where", "on",      "group",   "having",    "order",
                                                "limit", "union",   "except",  "intersect", ",",
                                                "join",  "inner",   "left",    "right",     "full",
                                                "cross", "qualify", "natural", "window",    ";"};
    for (size_t at = 0; at < tokens_.size(); ++at) {
      const std::string word = Word(at - 1) == "." ? "" : Word(at);
      const bool is_call = (word == "left" || word == "right") && Word(at + 1) == "(";
      if (word == ")" || (kEnds.contains(word) && !is_call)) EndCondition(at);
      if (word == "(" || word == "[") levels_.emplace_back();
      if ((word == ")" || word == "]") && levels_.size() > 1) levels_.pop_back();
      Level& level = levels_.back();
      if (word == "select") level = {};
      if (word == "from" && level.list_end == nullptr) level.list_end = tokens_[at].data();
      if ((word == "where" || word == "on") && level.list_end != nullptr) level.condition = at + 1;
    }
    EndCondition(tokens_.size());
    return std::move(columns_);
  }

 private:
  // What is between one pair of brackets.
  struct Level {
    // Its FROM.
    const char* list_end = nullptr;
    // The first token of the condition that is being read.
    std::optional<size_t> condition;
  };

  std::string Word(size_t at) const {
    return at < tokens_.size() ? absl::AsciiStrToLower(tokens_[at]) : "";
  }

  void EndCondition(size_t end) {
    Level& level = levels_.back();
    if (level.condition.value_or(end) < end && levels_.size() <= kDeepestCondition) {
      absl::StrAppend(&columns_[level.list_end], ", (", Text(*level.condition, end),
                      ") AS condition_", ++count_, " ");
    }
    level.condition.reset();
  }

  // The types of `IN ('a', 'b')` are not looked at even there, so it becomes `= 'a'`.
  std::string Text(size_t at, size_t end) const {
    std::string text;
    for (; at < end; ++at) {
      const size_t in = at + (Word(at) == "not" ? 1 : 0);
      if (Word(in) == "in" && Word(in + 1) == "(" && Word(in + 2).starts_with('\'')) {
        absl::StrAppend(&text, " = ", tokens_[in + 2]);
        while (at < end && tokens_[at] != ")") ++at;
        continue;
      }
      // With the space before it, since `<=` and `1.5` are several tokens.
      const char* start = tokens_[at - 1].data() + tokens_[at - 1].size();
      text.append(start, tokens_[at].data() + tokens_[at].size());
    }
    return text;
  }

  const std::vector<absl::string_view> tokens_;
  std::vector<Level> levels_ = {Level()};
  std::map<const char*, std::string> columns_;
  int count_ = 0;
};

}  // namespace

std::string WithConditionsSelected(absl::string_view sql) {
  std::string selected;
  const char* copied = sql.data();
  for (const auto& [place, columns] : ConditionFinder(sql).Find()) {
    selected.append(copied, place).append(columns);
    copied = place;
  }
  return selected.empty() ? "" : selected.append(copied, sql.data() + sql.size());
}

std::string TypeMistakeIn(const absl::Status& failure) {
  const absl::string_view message = failure.message();
  for (const absl::string_view start :
       {"Cannot infer common argument type", "Cannot coerce arithmetic"}) {
    const size_t at = message.find(start);
    if (at == absl::string_view::npos) continue;
    // Amp says it three times.
    const absl::string_view words = message.substr(at, message.find(": ", at) - at);
    const bool quotes_bytes =
        absl::StrContains(words, "Binary") && absl::StrContains(words, "Utf8");
    return absl::StrCat(words, quotes_bytes ? ". Write bytes without quotes, as 0xa0b8" : "");
  }
  return "";
}

}  // namespace ampgw::project
