#pragma once

#include <optional>
#include <string>

#include "absl/time/time.h"

namespace ampgw::http {

// Reads the value of a header such as `Date`, in any of HTTP's three forms.
std::optional<absl::Time> ParseDate(const std::string& text);

}  // namespace ampgw::http
