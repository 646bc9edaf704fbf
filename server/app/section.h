// Checked reading of the configuration's TOML. Nothing stops at a mistake: each is noted with its
// line, so that one run reports them all.
#pragma once

#include <toml++/toml.h>

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace ampgw::app {

// What the sections of one document share.
struct Reading {
  // For messages, and as the base of relative paths.
  std::string file;
  // The flag that set a key, by the key's full name.
  std::map<std::string, std::string> flags;
  // By line; flags are line 0.
  std::multimap<size_t, std::string> mistakes;
  // The content of each token file, by path. One that is here already is not read.
  std::map<std::string, std::string> token_files;
  // Whether to read certificates, their keys and key sets.
  bool check_key_files = true;
};

// One table. Each method takes one key: if it is absent or wrong, its target stays as it is. A key
// that no method asked for is a mistake.
class Section {
 public:
  template <typename T>
  using Parser = std::function<absl::StatusOr<T>(const std::string&)>;

  static void Read(Reading& reading, const toml::table& root,
                   const std::function<void(Section&)>& read);

  void Table(const std::string& key, const std::function<void(Section&)>& read);
  // Each `[key.NAME]`, in the order of the names.
  void NamedTables(const std::string& key,
                   const std::function<void(const std::string& name, Section&)>& read);

  void Bool(const std::string& key, bool& target);
  void Count(const std::string& key, int& target, int least, int most);
  // Above 0, and at most 1.
  void Share(const std::string& key, double& target);
  // From 0 to 1.
  void Ratio(const std::string& key, double& target);
  void Size(const std::string& key, size_t& target, absl::string_view least,
            absl::string_view most);
  void Duration(const std::string& key, absl::Duration& target, absl::Duration least);
  // Gives the index of the word among `words`.
  std::optional<size_t> Choice(const std::string& key,
                               std::initializer_list<absl::string_view> words);

  // `parse` takes a std::string, and gives a StatusOr of something that `target` accepts.
  template <typename T, typename Parse>
  void Text(const std::string& key, T& target, Parse parse) {
    if (const auto text = TextOf(key)) Keep(key, parse(*text), target);
  }
  // A list of strings, or one string. `parse` sees each.
  void Texts(const std::string& key, std::vector<std::string>& target,
             const Parser<std::string>& parse);

  Reading& reading() { return reading_; }
  std::vector<std::string> Keys() const;
  bool Has(const std::string& key) const { return table_.contains(key); }
  bool HasTable(const std::string& key) const { return table_[key].is_table(); }
  // Relative paths start at the configuration file's folder.
  std::string PathFrom(const std::string& path) const;
  // Notes a mistake at `key`, or at this table if it lacks the key. `complaint` follows the name.
  void Fail(const std::string& key, absl::string_view complaint);

 private:
  Section(Reading& reading, const toml::table& table, std::string prefix)
      : reading_(reading), table_(table), prefix_(std::move(prefix)) {}

  const toml::node* Take(const std::string& key);
  std::optional<std::string> TextOf(const std::string& key);
  void RefuseUnknownKeys();

  template <typename Parsed, typename T>
  void Keep(const std::string& key, absl::StatusOr<Parsed> parsed, T& target) {
    if (!parsed.ok()) return Fail(key, parsed.status().message());
    target = *std::move(parsed);
  }

  Reading& reading_;
  const toml::table& table_;
  // The table's full name and a dot, or nothing at the top.
  std::string prefix_;
  std::vector<std::string> known_keys_;
};

}  // namespace ampgw::app
