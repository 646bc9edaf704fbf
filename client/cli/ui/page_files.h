// The files of the folder `page`, which the build puts into the program.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace ampgw::cli::ui {

// By name.
const std::map<std::string, std::string_view>& PageFiles();

}  // namespace ampgw::cli::ui
