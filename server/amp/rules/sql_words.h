// The words of a query, split as Amp's parser splits them: sqlparser's generic dialect.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ampgw::amp {

// The parts of `sql` that are names, signs, quoted texts and comments, each with its quotes. Unset
// where SqlWords is.
std::optional<std::vector<absl::string_view>> SqlTokens(absl::string_view sql);
// Those without the comments. Empty if the SQL cannot be read.
std::vector<absl::string_view> SqlCode(absl::string_view sql);
// A token without its double quotes, if it has them.
std::string UnquotedName(absl::string_view token);

// ASCII names, in lower case and without their quotes, and single signs. Comments and string
// literals are left out. Unset if a quote or comment never ends, or has a rare form whose end could
// be mistaken, such as `E'\''` or `q'[']'`.
std::optional<std::vector<std::string>> SqlWords(absl::string_view sql);

// Any text as one name in SQL.
std::string QuotedName(absl::string_view name);

}  // namespace ampgw::amp
