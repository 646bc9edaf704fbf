#include "sim/path.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "sim/text.h"

namespace ampsim {

Target::Target(const std::string& text) {
  const size_t mark = text.find('?');
  segments = absl::StrSplit(absl::string_view(text).substr(0, mark), '/');
  for (std::string& segment : segments) {
    if (segment.find('%') != std::string::npos) segment = PercentDecode(segment);
  }
  if (mark == std::string::npos) return;
  std::string pairs = text.substr(mark + 1);
  std::replace(pairs.begin(), pairs.end(), '+', ' ');
  for (const absl::string_view pair : absl::StrSplit(pairs, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(pair, absl::MaxSplits('=', 1));
    query[PercentDecode(sides.first)] = PercentDecode(sides.second);
  }
}

std::optional<Parameters> PathPattern::Match(const Target& target) const {
  Parameters values;
  if (!MatchFrom(0, target, 0, values)) return std::nullopt;
  return values;
}

bool PathPattern::MatchFrom(size_t mine, const Target& target, size_t theirs,
                            Parameters& values) const {
  const bool target_ended = theirs == target.segments.size();
  if (mine == segments_.size()) return target_ended;
  const std::string& wanted = segments_[mine];
  if (wanted == "**") {
    return MatchFrom(mine + 1, target, theirs, values) ||
           (!target_ended && MatchFrom(mine, target, theirs + 1, values));
  }
  if (target_ended) return false;
  const std::string& segment = target.segments[theirs];
  const bool is_named = wanted[0] == '{';
  const bool fits = is_named || wanted == "*" ? !segment.empty() : wanted == segment;
  if (!fits || !MatchFrom(mine + 1, target, theirs + 1, values)) return false;
  if (is_named) values[wanted.substr(1, wanted.size() - 2)] = segment;
  return true;
}

}  // namespace ampsim
