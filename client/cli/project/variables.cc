#include "client/cli/project/variables.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/project/definition.h"
#include "server/json/writer.h"

namespace ampgw::cli {
namespace {

constexpr size_t kMaxReplacedBytes = size_t{64} << 20;

bool IsVariableLetter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

struct Placeholder {
  std::string name;
  size_t length;
};

// `text` starts with `{{`.
std::optional<Placeholder> PlaceholderAt(absl::string_view text) {
  absl::string_view rest = absl::StripLeadingAsciiWhitespace(text.substr(2));
  const std::string name(rest.begin(),
                         std::find_if_not(rest.begin(), rest.end(), IsVariableLetter));
  rest = absl::StripLeadingAsciiWhitespace(rest.substr(name.size()));
  if (!IsVariableName(name) || !absl::StartsWith(rest, "}}")) return std::nullopt;
  return Placeholder{name, text.size() - rest.size() + 2};
}

// Writes values into one query, from its start to its end.
class SqlQuoter {
 public:
  explicit SqlQuoter(absl::string_view sql) : sql_(sql) {}

  // Unset if the value could end the quotes or the comment around `offset`, and has no escape
  // there.
  std::optional<std::string> Fit(const std::string& value, size_t offset) {
    if (value.find_first_of("'\"`\\$*\r\n") == std::string::npos) return value;
    if (!tokens_) tokens_ = rules::SqlTokens(sql_);
    if (!tokens_) return std::nullopt;
    const auto holds = [&](absl::string_view token) {
      return token.data() + token.size() > sql_.data() + offset;
    };
    while (!holds((*tokens_)[next_])) ++next_;
    const absl::string_view token = (*tokens_)[next_];
    if (token == "{") return value;
    // After a prefix, as in E'...', a backslash is an escape too.
    const bool has_prefix = token.data() > sql_.data() &&
                            (IsVariableLetter(token.data()[-1]) || token.data()[-1] == '&');
    if (has_prefix || !absl::StrContains("'\"`", token[0])) return std::nullopt;
    const std::string quote(1, token[0]);
    return absl::StrReplaceAll(value, {{quote, quote + quote}});
  }

 private:
  const absl::string_view sql_;
  std::optional<std::vector<absl::string_view>> tokens_;
  size_t next_ = 0;
};

}  // namespace

bool IsVariableName(absl::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::all_of(name.begin(), name.end(), IsVariableLetter);
}

Replaced ReplaceVariables(absl::string_view text, TextKind kind, const VariableValues& values,
                          const std::set<std::string>& declared) {
  Replaced replaced;
  SqlQuoter sql(text);
  size_t copied = 0;
  for (size_t at = text.find("{{"); at != absl::string_view::npos; at = text.find("{{", at + 1)) {
    const std::optional<Placeholder> found = PlaceholderAt(text.substr(at));
    if (!found) continue;
    const std::string shown = absl::StrCat("{{ ", found->name, " }}");
    const auto value = values.find(found->name);
    if (value == values.end()) {
      if (declared.contains(found->name)) {
        replaced.errors.push_back({at, shown + " has a value only for other controllers"});
      } else {
        replaced.unknown.push_back({at, shown + " is not declared in vars"});
      }
      continue;
    }
    replaced.used.insert(found->name);
    std::optional<std::string> fitted = value->second;
    if (kind == TextKind::kSql) fitted = sql.Fit(value->second, at);
    if (kind == TextKind::kJson) {
      const std::string quoted = json::Quote(value->second);
      fitted = quoted.substr(1, quoted.size() - 2);
    }
    if (!fitted) {
      replaced.errors.push_back(
          {at, absl::StrCat("the value of ", shown, " could end the comment or quotes around it")});
    } else if (replaced.text.size() + fitted->size() > kMaxReplacedBytes) {
      replaced.errors.push_back({at, "with its variables, it is larger than 64 MiB"});
      break;
    } else {
      absl::StrAppend(&replaced.text, text.substr(copied, at - copied), *fitted);
      copied = at + found->length;
    }
  }
  absl::StrAppend(&replaced.text, text.substr(copied));
  return replaced;
}

}  // namespace ampgw::cli
