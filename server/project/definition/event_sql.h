// The SQL of one event's table. It never changes once released.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "server/project/definition/abi.h"

namespace ampgw::project {

// Why the event can have no table, such as "it is anonymous"; unset if it can have one.
std::optional<std::string> WhyNoTable(const AbiEvent& event);

struct EventQuery {
  std::string sql;
  // The columns whose values Amp cannot give exactly.
  std::vector<std::string> left_out;
  // The columns of 256-bit integers, which Amp can hold only as text.
  std::set<std::string> text_numbers;
};

// The event must pass WhyNoTable. Each address is 40 digits in lower case.
EventQuery QueryOf(const AbiEvent& event, absl::string_view alias,
                   const std::set<std::string>& addresses);

}  // namespace ampgw::project
