// Cutting text and JSON to a size, visibly.
#pragma once

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"

namespace ampgw::json {

// What stands for the part that was cut is `[... N bytes cut ...]`. This is its end.
inline constexpr absl::string_view kCutMark = " bytes cut ...]";

// `text`, without its middle if it is over `max_bytes`: an error's cause is at one end or the
// other. It splits no UTF-8 character. `max_bytes` is at least 64.
std::string ShortenText(absl::string_view text, size_t max_bytes);

// The same for a document, which stays JSON. Its longest strings are cut. If that is not enough,
// an object's large members become a string with the mark, and at last the whole does.
// `max_bytes` is at least 1,024.
std::string ShortenJson(absl::string_view document, size_t max_bytes);

}  // namespace ampgw::json
