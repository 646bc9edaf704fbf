#include "server/app/section.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/app/values.h"

namespace ampgw::app {

void Section::Read(Reading& reading, const toml::table& root,
                   const std::function<void(Section&)>& read) {
  Section section(reading, root, "");
  read(section);
  section.RefuseUnknownKeys();
}

void Section::Table(const std::string& key, const std::function<void(Section&)>& read) {
  const toml::node* node = Take(key);
  if (node == nullptr) return;
  if (!node->is_table()) {
    return Fail(key, absl::StrCat("must be a table, written [", prefix_, absl::CEscape(key), "]"));
  }
  Section child(reading_, *node->as_table(), absl::StrCat(prefix_, absl::CEscape(key), "."));
  read(child);
  child.RefuseUnknownKeys();
}

void Section::NamedTables(const std::string& key,
                          const std::function<void(const std::string&, Section&)>& read) {
  if (Has(key) && !HasTable(key)) {
    Take(key);
    return Fail(key, absl::StrCat("must be named tables, each written [", key, ".NAME]"));
  }
  Table(key, [&](Section& all) {
    for (const std::string& name : all.Keys()) {
      all.Table(name, [&](Section& one) { read(name, one); });
    }
  });
}

std::vector<std::string> Section::Keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : table_) keys.emplace_back(key.str());
  return keys;
}

void Section::Bool(const std::string& key, bool& target) {
  const toml::node* node = Take(key);
  if (node == nullptr) return;
  if (!node->is_boolean()) return Fail(key, "must be true or false, without quotes");
  target = node->as_boolean()->get();
}

void Section::Count(const std::string& key, int& target, int least, int most) {
  const toml::node* node = Take(key);
  if (node == nullptr) return;
  const std::optional<int64_t> count = node->value_exact<int64_t>();
  if (!count.has_value() || *count < least || *count > most) {
    return Fail(key, absl::StrCat("must be a whole number from ", least, " to ", most,
                                  node->is_string() ? ", without quotes" : ""));
  }
  target = static_cast<int>(*count);
}

void Section::Share(const std::string& key, double& target) {
  const toml::node* node = Take(key);
  if (node == nullptr) return;
  const double share = node->is_number() ? node->value_or(0.0) : 0;
  if (!(share > 0 && share <= 1)) {
    return Fail(key, "must be a number above 0 and at most 1, without quotes");
  }
  target = share;
}

void Section::Ratio(const std::string& key, double& target) {
  const toml::node* node = Take(key);
  if (node == nullptr) return;
  const double ratio = node->is_number() ? node->value_or(-1.0) : -1;
  if (!(ratio >= 0 && ratio <= 1)) return Fail(key, "must be a number from 0 to 1, without quotes");
  target = ratio;
}

void Section::Size(const std::string& key, size_t& target, absl::string_view least,
                   absl::string_view most) {
  const toml::node* node = Take(key);
  if (node == nullptr) return;
  const absl::StatusOr<size_t> size =
      ParseSize(node->is_integer() ? std::to_string(node->as_integer()->get())
                                   : node->value_or(std::string()));
  if (size.ok() && (*size < *ParseSize(least) || *size > *ParseSize(most))) {
    return Fail(key, absl::StrCat("must be from ", least, " to ", most));
  }
  Keep(key, size, target);
}

void Section::Duration(const std::string& key, absl::Duration& target, absl::Duration least) {
  constexpr absl::Duration kMost = absl::Hours(24);
  const toml::node* node = Take(key);
  if (node == nullptr) return;
  const bool zero = node->value_exact<int64_t>() == 0;
  const absl::StatusOr<absl::Duration> duration =
      ParseDuration(zero ? "0" : node->value_or(std::string()));
  if (duration.ok() && (*duration < least || *duration > kMost)) {
    return Fail(key, absl::StrCat("must be from ", absl::FormatDuration(least), " to ",
                                  absl::FormatDuration(kMost)));
  }
  Keep(key, duration, target);
}

std::optional<size_t> Section::Choice(const std::string& key,
                                      std::initializer_list<absl::string_view> words) {
  const toml::node* node = Take(key);
  if (node == nullptr) return std::nullopt;
  const std::string text = node->value_or(std::string());
  for (const absl::string_view& word : words) {
    if (absl::EqualsIgnoreCase(word, absl::StripAsciiWhitespace(text)))
      return &word - words.begin();
  }
  Fail(key, absl::StrCat("must be one of \"", absl::StrJoin(words, "\", \""), "\""));
  return std::nullopt;
}

void Section::Texts(const std::string& key, std::vector<std::string>& target,
                    const Parser<std::string>& parse) {
  const toml::node* node = Take(key);
  if (node == nullptr) return;
  target.clear();
  const auto add = [&](const toml::node& item) {
    if (!item.is_string()) return Fail(key, "must be a string in quotes, or a list of them");
    const auto parsed = parse(std::string(absl::StripAsciiWhitespace(item.as_string()->get())));
    if (!parsed.ok()) return Fail(key, parsed.status().message());
    if (std::count(target.begin(), target.end(), *parsed) == 0) target.push_back(*parsed);
  };
  if (!node->is_array()) return add(*node);
  for (const toml::node& item : *node->as_array()) add(item);
}

std::string Section::PathFrom(const std::string& path) const {
  return std::filesystem::path(reading_.file).parent_path() / path;
}

void Section::Fail(const std::string& key, absl::string_view complaint) {
  const toml::node* node = table_.get(key);
  const size_t line = (node != nullptr ? node->source() : table_.source()).begin.line;
  std::string name = prefix_ + absl::CEscape(key);
  if (key.empty() && !name.empty()) name.pop_back();
  const auto flag = reading_.flags.find(name);
  const std::string subject = flag != reading_.flags.end() ? flag->second
                              : line == 0 || reading_.file.empty()
                                  ? name
                                  : absl::StrCat(reading_.file, ":", line, ": ", name);
  reading_.mistakes.emplace(line, absl::StrCat(subject, " ", complaint));
}

const toml::node* Section::Take(const std::string& key) {
  known_keys_.push_back(key);
  return table_.get(key);
}

std::optional<std::string> Section::TextOf(const std::string& key) {
  const toml::node* node = Take(key);
  if (node == nullptr) return std::nullopt;
  if (node->is_string()) return std::string(absl::StripAsciiWhitespace(node->as_string()->get()));
  Fail(key, "must be a string in quotes");
  return std::nullopt;
}

void Section::RefuseUnknownKeys() {
  std::sort(known_keys_.begin(), known_keys_.end());
  for (const std::string& key : Keys()) {
    if (std::binary_search(known_keys_.begin(), known_keys_.end(), key)) continue;
    Fail(key, "is not a known key. Allowed here: " + absl::StrJoin(known_keys_, ", "));
  }
}

}  // namespace ampgw::app
