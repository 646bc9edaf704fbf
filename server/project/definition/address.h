// A contract's address on an EVM chain.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace ampgw::project {

// INVALID_ARGUMENT unless it is `0x` and 40 hexadecimal digits. One in mixed case must also pass
// the checksum of EIP-55, since a mistyped address gives an empty table and no error.
absl::Status CheckAddress(absl::string_view text);

}  // namespace ampgw::project
