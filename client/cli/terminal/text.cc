#include "client/cli/terminal/text.h"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <locale>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace ampgw::cli {
namespace {

struct Character {
  absl::string_view bytes;
  wchar_t code = 0;
  bool valid = false;
  int width = 1;
};

// A system without this locale, such as a small image, gives every character one column.
int Columns(wchar_t code) {
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t previous = uselocale(kUtf8);
  const int width = wcwidth(code);
  uselocale(previous);
  return width >= 0 ? width : 1;
}

// Takes the first character off `text`, or its first byte if that starts none.
Character TakeCharacter(absl::string_view& text) {
  Character character{text.substr(0, 1), static_cast<unsigned char>(text[0]), true};
  if (character.code >= 0x80) {
    // Unlike mbrtowc, it needs no locale's files.
    using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
    const auto* const start = reinterpret_cast<const char8_t*>(text.data());
    const char8_t* end = start;
    char32_t code = 0;
    char32_t* written = &code;
    std::mbstate_t state{};
    std::use_facet<Utf8>(std::locale::classic())
        .in(state, start, start + text.size(), end, &code, &code + 1, written);
    character.valid = written != &code && (code < 0xD800 || code > 0xDFFF);
    if (character.valid) {
      character.code = static_cast<wchar_t>(code);
      character.bytes = text.substr(0, end - start);
      character.width = Columns(character.code);
    }
  }
  text.remove_prefix(character.bytes.size());
  return character;
}

bool SteersTheTerminal(wchar_t c) {
  const bool is_control = c < 0x20 || (c >= 0x7F && c <= 0x9F);
  const bool reorders = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return is_control || reorders;
}

const char* AnsiCode(Style style) {
  constexpr const char* kCodes[] = {"0", "1", "2", "32", "33", "31"};
  return kCodes[static_cast<int>(style)];
}

}  // namespace

Span::Span(const std::string& text, Style style) : style_(style) {
  for (absl::string_view rest = text; !rest.empty();) {
    const Character character = TakeCharacter(rest);
    if (!character.valid) {
      text_ += "\uFFFD";
    } else if (SteersTheTerminal(character.code)) {
      absl::StrAppendFormat(&text_, "\\u%04x", static_cast<int>(character.code));
    } else {
      text_.append(character.bytes.data(), character.bytes.size());
    }
  }
}

int Width(const Line& line) {
  int width = 0;
  for (const Span& span : line) {
    for (absl::string_view rest = span.text(); !rest.empty();) width += TakeCharacter(rest).width;
  }
  return width;
}

Line Truncate(const Line& line, int width) {
  if (Width(line) <= width) return line;
  Line cut;
  int room = width - 1;
  for (const Span& span : line) {
    std::string kept;
    for (absl::string_view rest = span.text(); !rest.empty();) {
      const Character character = TakeCharacter(rest);
      room -= character.width;
      if (room >= 0) absl::StrAppend(&kept, character.bytes);
    }
    cut.emplace_back(kept, span.style());
  }
  if (width > 0) cut.emplace_back("…");
  return cut;
}

Lines AlignColumns(const Lines& rows) {
  constexpr int kGap = 2;
  std::vector<int> widths;
  for (const Line& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width({row[i]}));
  }
  Lines lines;
  for (const Line& row : rows) {
    Line& line = lines.emplace_back();
    int padding = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      if (!row[i].text().empty()) {
        line.insert(line.end(), {std::string(padding, ' '), row[i]});
        padding = 0;
      }
      if (widths[i] > 0) padding += widths[i] - Width({row[i]}) + kGap;
    }
  }
  return lines;
}

std::string Render(const Line& line, bool color) {
  std::string bytes;
  for (const Span& span : line) {
    if (color && span.style() != Style::kPlain && !span.text().empty()) {
      absl::StrAppend(&bytes, "\x1b[", AnsiCode(span.style()), "m", span.text(), "\x1b[0m");
    } else {
      bytes += span.text();
    }
  }
  return bytes;
}

Lines SplitLines(const std::string& text) {
  const std::string plain = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\t", "  "}});
  Lines lines;
  for (absl::string_view line : absl::StrSplit(absl::StripSuffix(plain, "\n"), '\n')) {
    lines.push_back({static_cast<std::string>(line)});
  }
  return lines;
}

void Append(Lines& lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

}  // namespace ampgw::cli
