#include "server/amp/rules/sql_words.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace ampgw::amp {
namespace {

constexpr size_t kUnreadable = absl::string_view::npos;

bool IsLetterOrDigit(char c) { return absl::ascii_isalnum(c) || c == '_'; }
bool IsQuote(char c) { return c == '\'' || c == '"' || c == '`'; }

bool IsComment(absl::string_view token) {
  return absl::StartsWith(token, "--") || absl::StartsWith(token, "/*");
}

// Each of these gives the length of what `sql` starts with, or kUnreadable.

size_t BlockCommentLength(absl::string_view sql) {
  // The parser reads the inside of `/*! ... */` as SQL.
  if (absl::StartsWith(sql, "/*!")) return kUnreadable;
  int depth = 0;
  for (size_t at = 0; at < sql.size(); ++at) {
    const absl::string_view pair = sql.substr(at, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth += pair == "/*" ? 1 : -1;
    if (depth == 0) return at + 2;
    ++at;
  }
  return kUnreadable;
}

// `prefix` is the character before the quote, which may give the literal other rules.
size_t QuotedLength(absl::string_view sql, char prefix) {
  const char quote = sql[0];
  size_t end = sql.find(quote, 1);
  while (end < sql.size() - 1 && sql[end + 1] == quote) end = sql.find(quote, end + 2);
  if (end == absl::string_view::npos || prefix == 'q') return kUnreadable;
  if (prefix == 'r' && sql[1] == quote) return kUnreadable;
  const bool has_escapes = prefix == 'e' || prefix == 'x' || prefix == '&';
  return has_escapes && absl::StrContains(sql.substr(0, end), '\\') ? kUnreadable : end + 1;
}

// `$tag$ ... $tag$`, where the tag may be empty; or a placeholder such as `$1`.
size_t DollarLength(absl::string_view sql) {
  const size_t tag_end =
      std::find_if_not(sql.begin() + 1, sql.end(), IsLetterOrDigit) - sql.begin();
  if (tag_end < sql.size() && !absl::ascii_isascii(sql[tag_end])) return kUnreadable;
  if (sql.substr(tag_end, 1) != "$") return tag_end;
  const absl::string_view delimiter = sql.substr(0, tag_end + 1);
  const size_t end = sql.find(delimiter, delimiter.size());
  return end == absl::string_view::npos ? kUnreadable : end + delimiter.size();
}

size_t NameLength(absl::string_view sql) {
  const auto in_name = [number = absl::ascii_isdigit(sql[0])](char c) {
    return IsLetterOrDigit(c) || (!number && absl::StrContains("$@#", c));
  };
  return std::find_if_not(sql.begin(), sql.end(), in_name) - sql.begin();
}

}  // namespace

std::optional<std::vector<absl::string_view>> SqlTokens(absl::string_view sql) {
  std::vector<absl::string_view> tokens;
  for (char before = ' '; !sql.empty();) {
    const char first = sql[0];
    size_t length = 1;
    if (absl::StartsWith(sql, "--")) {
      length = std::min(sql.find('\n'), sql.size());
    } else if (absl::StartsWith(sql, "/*")) {
      length = BlockCommentLength(sql);
    } else if (first == '$') {
      const bool may_continue_name = !absl::ascii_isascii(before) || before == '@' || before == '#';
      length = may_continue_name ? kUnreadable : DollarLength(sql);
    } else if (IsQuote(first)) {
      length = QuotedLength(sql, absl::ascii_tolower(before));
    } else if (IsLetterOrDigit(first)) {
      length = NameLength(sql);
    }
    if (length == kUnreadable) return std::nullopt;
    if (absl::ascii_isgraph(first)) tokens.push_back(sql.substr(0, length));
    before = sql[length - 1];
    sql.remove_prefix(length);
  }
  return tokens;
}

std::vector<absl::string_view> SqlCode(absl::string_view sql) {
  std::vector<absl::string_view> tokens = SqlTokens(sql).value_or(std::vector<absl::string_view>());
  std::erase_if(tokens, IsComment);
  return tokens;
}

std::string UnquotedName(absl::string_view token) {
  return std::string(token[0] == '"' ? token.substr(1, token.size() - 2) : token);
}

std::optional<std::vector<std::string>> SqlWords(absl::string_view sql) {
  const auto tokens = SqlTokens(sql);
  if (!tokens) return std::nullopt;
  std::vector<std::string> words;
  // Beside a dot, a string literal is a name.
  std::optional<absl::string_view> literal;
  for (const absl::string_view token : *tokens) {
    if (IsComment(token) || token[0] == '$') continue;
    const absl::string_view word = IsQuote(token[0]) ? token.substr(1, token.size() - 2) : token;
    if (token[0] == '\'' && (words.empty() || words.back() != ".")) {
      literal = word;
      continue;
    }
    if (word == "." && literal) words.push_back(absl::AsciiStrToLower(*literal));
    literal.reset();
    words.push_back(absl::AsciiStrToLower(word));
  }
  return words;
}

std::string QuotedName(absl::string_view name) {
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

}  // namespace ampgw::amp
