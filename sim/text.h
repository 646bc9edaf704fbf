#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"

namespace ampsim {

// In lower-case hex.
std::string Sha256(const std::string& bytes);
// A made-up hash that is always the same for one block.
std::string BlockHash(uint64_t block);
// RFC 3339 as Amp writes it: "+00:00", and 0, 3 or 6 digits of fraction.
std::string FormatTimestamp(absl::Time time);
// Digits with an optional sign, and nothing around them.
std::optional<int64_t> ParseInteger(const std::string& text);
// Leaves a malformed escape as it is.
std::string PercentDecode(const std::string& text);

}  // namespace ampsim
