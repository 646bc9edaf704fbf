#include "server/json/ascii.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include "absl/strings/str_cat.h"

namespace ampgw::json {

// RapidJSON's writer gives up at a bad byte, and lets DEL through.
std::string QuoteAsAscii(absl::string_view text) {
  constexpr absl::string_view kSpecial = "\"\\\b\f\n\r\t";
  std::string quoted = "\"";
  const auto escape = [&](unsigned unit) {
    absl::StrAppend(&quoted, "\\u", absl::Hex(unit, absl::kZeroPad4));
  };
  while (!text.empty()) {
    rapidjson::MemoryStream bytes(text.data(), text.size());
    unsigned point = 0;
    const bool valid = rapidjson::UTF8<>::Decode(bytes, &point);
    if (const size_t special = kSpecial.find(text[0]); special != kSpecial.npos) {
      quoted += {'\\', "\"\\bfnrt"[special]};
    } else if (valid && point >= ' ' && point <= '~') {
      quoted += text[0];
    } else if (valid && point > 0xFFFF) {
      escape(0xD7C0 + (point >> 10));
      escape(0xDC00 + (point & 0x3FF));
    } else {
      escape(valid ? point : 0xFFFD);
    }
    text.remove_prefix(valid ? bytes.Tell() : 1);
  }
  return quoted + '"';
}

}  // namespace ampgw::json
