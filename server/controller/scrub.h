// Making Amp's error text safe and readable.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace ampgw::controller {

// Cuts each URL to its scheme, host and port: provider keys live in the rest.
std::string ScrubUrls(absl::string_view text);

// Amp joins a chain of causes with ": ", and most causes also end with the next. Drops a cause
// only where it directly follows itself, so every word of Amp's stays, beside its own neighbours.
std::string WithoutRepeats(absl::string_view message);

}  // namespace ampgw::controller
