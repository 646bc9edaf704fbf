#pragma once

// Settings as users keep them: JSON, or the TOML that Amp's own files are written in.

#include <toml++/toml.h>

#include <string>

#include "absl/status/statusor.h"

namespace ampgw::cli {

// The text of the file `path` as JSON. It is JSON already, and is left as it is, if it starts with
// `{` or the name ends in `.json`. Anything else is TOML: values keep their types, dates and times
// become strings, and `${VARIABLE}` is left for Amp.
absl::StatusOr<std::string> SettingsAsJson(const std::string& path, const std::string& text);

// One value of a TOML document, in the same way.
absl::StatusOr<std::string> TomlValueAsJson(const toml::node& value);

// The `kind` of a JSON object, or empty if it has none.
absl::StatusOr<std::string> KindIn(const std::string& json);

}  // namespace ampgw::cli
