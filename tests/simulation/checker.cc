#include "tests/simulation/checker.h"

#include "absl/strings/str_format.h"

namespace ampgw::simulation {

void Checker::Fail(Check check, const std::string& what) {
  violation_ = absl::StrCat(kCheckNames[check.index].data(), ": at ", Timed(what));
}

std::string Checker::Timed(const std::string& text) const {
  return absl::StrFormat("%.6f %s", absl::ToDoubleSeconds(clock_.Now() - began_at_), text);
}

}  // namespace ampgw::simulation
