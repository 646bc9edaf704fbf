#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

namespace ampsim {

// SQL that Amp may well accept, and whose columns amp-sim cannot tell.
struct UnsupportedSql : std::exception {};

// Expressions, subqueries and types that nest deeper are unsupported.
inline constexpr int kMaxSqlDepth = 32;

struct SqlToken {
  std::string text;     // A name keeps its case, and loses its quotes.
  std::string keyword;  // An unquoted word in lower case, or a punctuation mark.
  bool is_name = false;
  bool is_string = false;  // In single quotes, which `text` lacks.
};

// Nothing when a quote or a comment is left open.
std::optional<std::vector<SqlToken>> Tokenize(const std::string& sql);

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

  // Throws UnsupportedSql if something else stands here.
  void Expect(const char* keyword) {
    if (!Take(keyword)) throw UnsupportedSql();
  }

  // The next token's text, whatever it is.
  const std::string& TakeText() {
    Skip();
    return Peek(-1).text;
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
    return Peek().is_name ? TakeText() : fallback;
  }

 private:
  const std::vector<SqlToken>& tokens_;
  ptrdiff_t at_ = 0;
};

}  // namespace ampsim
