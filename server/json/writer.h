// Writing JSON.
#pragma once

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace ampgw::json {

// `text` as a JSON string, quotes included.
std::string Quote(absl::string_view text);

// An object whose values are strings.
std::string StringMap(const std::map<std::string, std::string>& members);

// Builds an object, in the order of the calls. Each key is added once.
class Object {
 public:
  Object& String(absl::string_view key, absl::string_view value) { return Raw(key, Quote(value)); }
  // `json` must be a JSON value; an integer will do.
  Object& Raw(absl::string_view key, const absl::AlphaNum& json);

  std::string Json() const { return absl::StrCat("{", members_, "}"); }

 private:
  std::string members_;
};

}  // namespace ampgw::json
