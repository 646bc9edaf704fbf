// Amp's controller works out the types of what a query selects, but not of its conditions. So
// `WHERE address = '0x70...'` registers, and then fails its job.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace ampgw::project {

// A query that also selects each WHERE and ON condition of `sql`, or empty if that has none. It may
// be wrong in other ways, so only a TypeMistakeIn its failure counts.
std::string WithConditionsSelected(absl::string_view sql);

// Amp's words for operands that do not fit each other, or empty.
std::string TypeMistakeIn(const absl::Status& failure);

}  // namespace ampgw::project
