// Strict semantic versions, in Amp's order.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace ampgw::amp {

bool IsVersion(absl::string_view text);

// Bytes that sort as the versions do: by SemVer precedence, then by build metadata. Text that is no
// version sorts below them all.
std::string VersionSortKey(absl::string_view version);

}  // namespace ampgw::amp
