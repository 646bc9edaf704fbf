// The words of a query, split as Amp's parser splits them: sqlparser's generic dialect.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ampgw::inventory {

// ASCII names, in lower case and without their quotes, and single signs. Comments and string
// literals are left out. Unset if a quote or comment never ends, or has a rare form whose end could
// be mistaken, such as `E'\''` or `q'[']'`.
std::optional<std::vector<std::string>> SqlWords(absl::string_view sql);

}  // namespace ampgw::inventory
