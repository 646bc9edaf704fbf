#pragma once

// `{{ NAME }}` in a project's texts. Only declared names are replaced.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ampgw::cli {

using VariableValues = std::map<std::string, std::string>;

bool IsVariableName(absl::string_view name);

// What a text is, so that a value inside its quotes stays inside them.
enum class TextKind { kPlain, kSql, kJson };

struct Replaced {
  struct Problem {
    // Into the text that was given.
    size_t offset;
    std::string message;
  };

  std::string text;
  std::set<std::string> used = {};
  std::vector<Problem> errors = {};
  // Each looks like a variable, is not declared, and was left as it is.
  std::vector<Problem> unknown = {};
};

// `declared` may have names that have no value here. It stops with an error at 64 MiB.
Replaced ReplaceVariables(absl::string_view text, TextKind kind, const VariableValues& values,
                          const std::set<std::string>& declared);

}  // namespace ampgw::cli
