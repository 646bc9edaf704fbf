#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ampsim {

using Parameters = std::map<std::string, std::string>;

// A request's target, split and percent-decoded.
struct Target {
  explicit Target(const std::string& text);

  std::vector<std::string> segments;
  Parameters query;
};

// A path in which "{name}" or "*" stands for one segment, and "**" for any number.
class PathPattern {
 public:
  explicit PathPattern(const std::string& text) : segments_(Target(text).segments) {}

  // The values of the named segments, or nothing if the target does not fit.
  std::optional<Parameters> Match(const Target& target) const;

 private:
  bool MatchFrom(size_t mine, const Target& target, size_t theirs, Parameters& values) const;

  std::vector<std::string> segments_;
};

}  // namespace ampsim
