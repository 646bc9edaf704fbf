#pragma once

#include <CLI/App.hpp>
#include <map>
#include <string>
#include <vector>

#include "client/cli/terminal/text.h"

namespace ampgw::cli {

// By shell. Each script calls `ampgw __complete WORD...`, and falls back on file names.
const std::map<std::string, std::string>& CompletionScripts();

// What the last of `words` could be: a command, an option, or one of an option's fixed values.
Lines Complete(const CLI::App& program, std::vector<std::string> words);

}  // namespace ampgw::cli
