#include "sim/sql_tokens.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"

namespace ampsim {
namespace {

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

}  // namespace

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
      tokens.push_back({sql.substr(at + 1, end - at - 1), "", first == '"', first == '\''});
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

}  // namespace ampsim
