#include "server/project/definition/event_names.h"

#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ampgw::project {
namespace {

constexpr size_t kMaxEventNameBytes = 63;

// `at` is above 0.
bool StartsWord(absl::string_view name, size_t at) {
  const auto is_lower = [name](size_t i) {
    return i < name.size() && absl::ascii_islower(name[i]);
  };
  if (!absl::ascii_isalnum(name[at - 1])) return true;
  if (!absl::ascii_isupper(name[at])) return false;
  if (!absl::ascii_isupper(name[at - 1])) return true;
  // The last of several capitals starts a word, as in `NFTSold`, but not a plural, as in `NFTs`.
  return is_lower(at + 1) && (name[at + 1] != 's' || is_lower(at + 2));
}

std::string CutToFit(absl::string_view name, absl::string_view suffix) {
  return absl::StrCat(absl::StripSuffix(name.substr(0, kMaxEventNameBytes - suffix.size()), "_"),
                      suffix);
}

}  // namespace

std::string SnakeCase(absl::string_view name, absl::string_view prefix) {
  std::string snake;
  for (size_t at = 0; at < name.size(); ++at) {
    if (!absl::ascii_isalnum(name[at])) continue;
    if (!snake.empty() && StartsWord(name, at)) snake += '_';
    snake += absl::ascii_tolower(name[at]);
  }
  return !snake.empty() && absl::ascii_isdigit(snake[0]) ? absl::StrCat(prefix, "_", snake) : snake;
}

std::vector<std::string> DistinctNames(const std::vector<std::string>& wanted) {
  std::vector<std::string> names;
  names.reserve(wanted.size());
  for (const std::string& one : wanted) names.push_back(CutToFit(one, ""));
  std::set<std::string> taken(names.begin(), names.end());
  std::map<std::string, int> last_number;
  for (std::string& name : names) {
    int& number = ++last_number[name];
    if (number == 1) continue;
    while (taken.contains(CutToFit(name, absl::StrCat("_", number)))) ++number;
    name = CutToFit(name, absl::StrCat("_", number));
    taken.insert(name);
  }
  return names;
}

}  // namespace ampgw::project
