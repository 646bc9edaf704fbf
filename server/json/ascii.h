#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace ampgw::json {

// `text` as a JSON string of printable ASCII, on which no terminal or log shipper acts. Each byte
// that is not valid UTF-8 becomes U+FFFD.
std::string QuoteAsAscii(absl::string_view text);

}  // namespace ampgw::json
