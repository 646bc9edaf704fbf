#include "client/cli/ui/page_files.h"

namespace ampgw::cli::ui {

const std::map<std::string, std::string_view>& PageFiles() {
  static const std::map<std::string, std::string_view> kFiles = {
#include "ui_page.inc"
  };
  return kFiles;
}

}  // namespace ampgw::cli::ui
