#include "sim/sql.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"

namespace ampsim {
namespace {

struct SqlToken {
  std::string text;     // A name keeps its case, and loses its quotes.
  std::string keyword;  // An unquoted word in lower case, or a punctuation mark.
  bool is_name = false;
};

const std::set<std::string> kStatementStarts = {"select", "with",   "(",      "values", "drop",
                                                "create", "insert", "update", "delete", "explain"};
const std::set<std::string> kAggregates = {"count", "sum", "avg", "min", "max", "array_agg"};
const std::map<std::string, std::string> kNonIncrementalClauses = {
    {"limit", "Limit"}, {"group", "Aggregate"}, {"order", "Sort"}, {"over", "Window"}};
const std::set<std::string> kReservedWords = {"select", "from",  "where", "as",    "null",
                                              "true",   "false", "join",  "union", "distinct"};

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$'; }

// The position after the comment that opens at `at`, or npos. Comments nest.
size_t EndOfComment(const std::string& sql, size_t at) {
  for (int depth = 0; at < sql.size();) {
    const bool opens = sql.compare(at, 2, "/*") == 0;
    const bool closes = sql.compare(at, 2, "*/") == 0;
    at += opens || closes ? 2 : 1;
    if (opens) ++depth;
    if (closes && --depth == 0) return at;
  }
  return std::string::npos;
}

// "$$" or "$tag$" if one stands at `at`, and otherwise empty.
std::string DollarQuoteAt(const std::string& sql, size_t at) {
  if (sql[at] != '$') return "";
  size_t end = at + 1;
  while (end < sql.size() && sql[end] != '$' && IsWordCharacter(sql[end])) ++end;
  return end < sql.size() && sql[end] == '$' ? sql.substr(at, end + 1 - at) : "";
}

// Nothing when a quote or a comment is left open.
std::optional<std::vector<SqlToken>> Tokenize(const std::string& sql) {
  std::vector<SqlToken> tokens;
  for (size_t at = 0; at < sql.size();) {
    const char first = sql[at];
    size_t end = at + 1;
    if (sql.compare(at, 2, "--") == 0) {
      end = std::min(sql.find('\n', at), sql.size());
    } else if (sql.compare(at, 2, "/*") == 0) {
      end = EndOfComment(sql, at);
      if (end == std::string::npos) return std::nullopt;
    } else if (const std::string quote = DollarQuoteAt(sql, at); !quote.empty()) {
      end = sql.find(quote, at + quote.size());
      if (end == std::string::npos) return std::nullopt;
      end += quote.size();
      tokens.push_back({sql.substr(at, end - at), "", false});
    } else if (first == '\'' || first == '"') {
      end = sql.find(first, at + 1);
      if (end == std::string::npos) return std::nullopt;
      tokens.push_back({sql.substr(at + 1, end - at - 1), "", first == '"'});
      ++end;
    } else if (!absl::ascii_isspace(first)) {
      while (IsWordCharacter(first) && end < sql.size() && IsWordCharacter(sql[end])) ++end;
      const std::string text = sql.substr(at, end - at);
      const std::string keyword = absl::AsciiStrToLower(text);
      const bool is_word = absl::ascii_isalpha(first) || first == '_';
      tokens.push_back({text, keyword, is_word && !kReservedWords.contains(keyword)});
    }
    at = end;
  }
  if (!tokens.empty() && tokens.back().keyword == ";") tokens.pop_back();
  return tokens;
}

// A position in a query. Past either end it sees empty tokens.
class SqlCursor {
 public:
  explicit SqlCursor(const std::vector<SqlToken>& tokens) : tokens_(tokens) {}

  bool AtEnd() const { return at_ >= std::ssize(tokens_); }
  void Skip() { ++at_; }

  const SqlToken& Peek(int offset = 0) const {
    static const SqlToken kNone;
    return at_ + offset >= 0 && at_ + offset < std::ssize(tokens_) ? tokens_[at_ + offset] : kNone;
  }

  bool Take(const char* keyword) {
    if (Peek().keyword != keyword) return false;
    Skip();
    return true;
  }

  // The parts of "a.b.c" or "a.*"; none if no name stands here.
  std::vector<std::string> TakeDottedName() {
    std::vector<std::string> parts;
    while (Peek().is_name || Peek().keyword == "*") {
      parts.push_back(Peek().text);
      Skip();
      if (!Take(".")) break;
    }
    return parts;
  }

  // "[AS] name", or `fallback`.
  std::string TakeAlias(const std::string& fallback) {
    Take("as");
    if (!Peek().is_name) return fallback;
    Skip();
    return Peek(-1).text;
  }

 private:
  const std::vector<SqlToken>& tokens_;
  ptrdiff_t at_ = 0;
};

// FROM also appears in "IS DISTINCT FROM x" and "extract(year FROM x)".
bool IntroducesTable(const SqlCursor& cursor) {
  if (cursor.Peek().keyword == "join") return true;
  const bool in_call = cursor.Peek(-2).keyword == "(" && cursor.Peek(-1).keyword != "select";
  return cursor.Peek().keyword == "from" && cursor.Peek(-1).keyword != "distinct" && !in_call;
}

std::vector<TableReference> TablesRead(const std::vector<SqlToken>& tokens) {
  std::vector<TableReference> tables;
  std::set<std::string> common_tables;
  for (SqlCursor cursor(tokens); !cursor.AtEnd(); cursor.Skip()) {
    if (cursor.Peek(1).keyword == "as" && cursor.Peek(2).keyword == "(") {
      common_tables.insert(cursor.Peek().text);
    }
    if (!IntroducesTable(cursor)) continue;
    SqlCursor source = cursor;
    source.Skip();
    const std::vector<std::string> parts = source.TakeDottedName();
    if (parts.empty() || source.Peek().keyword == "(") continue;
    if (parts.size() == 1 && common_tables.contains(parts[0])) continue;
    const std::string schema = parts.size() > 1 ? parts[parts.size() - 2] : "public";
    tables.push_back({schema, parts.back(), parts.size() > 2});
  }
  return tables;
}

std::string NonIncrementalOperation(const std::vector<SqlToken>& tokens) {
  for (SqlCursor cursor(tokens); !cursor.AtEnd(); cursor.Skip()) {
    const std::string& word = cursor.Peek().keyword;
    if (kAggregates.contains(word) && cursor.Peek(1).keyword == "(") return "Aggregate";
    if (kNonIncrementalClauses.contains(word)) return kNonIncrementalClauses.at(word);
  }
  return "";
}

std::optional<std::vector<SelectedColumn>> PlainColumns(const std::vector<SqlToken>& tokens) {
  SqlCursor cursor(tokens);
  if (!cursor.Take("select")) return std::nullopt;
  std::vector<SelectedColumn> columns;
  do {
    const std::vector<std::string> parts = cursor.TakeDottedName();
    if (parts.empty()) return std::nullopt;
    columns.push_back({parts.back(), cursor.TakeAlias(parts.back())});
  } while (cursor.Take(","));
  if (!cursor.Take("from") || cursor.TakeDottedName().empty()) return std::nullopt;
  cursor.TakeAlias("");
  if (!cursor.AtEnd() && !cursor.Take("where")) return std::nullopt;
  return columns;
}

}  // namespace

QueryOutline OutlineQuery(const std::string& sql) {
  QueryOutline outline;
  const auto tokens = Tokenize(sql);
  if (!tokens) {
    outline.syntax_error = "Unterminated quote or comment";
  } else if (const SqlToken& first = SqlCursor(*tokens).Peek();
             !kStatementStarts.contains(first.keyword)) {
    outline.syntax_error = "Expected: an SQL statement, found: " + first.text;
  } else {
    outline.tables = TablesRead(*tokens);
    outline.non_incremental_operation = NonIncrementalOperation(*tokens);
    if (outline.tables.size() == 1) outline.columns = PlainColumns(*tokens);
  }
  return outline;
}

}  // namespace ampsim
