#pragma once

// Text on its way to a terminal. All output is made of `Span`s, which cannot hold a control
// character, so nothing that Amp or a user wrote can send an escape sequence.

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ampgw::cli {

enum class Style { kPlain, kBold, kDim, kGood, kWarning, kBad };

class Span {
 public:
  // Control and direction-changing characters become `\u001b`, as in JSON, and bytes that are not
  // UTF-8 become U+FFFD.
  Span(const std::string& text, Style style = Style::kPlain);
  Span(const char* text, Style style = Style::kPlain) : Span(std::string(text), style) {}

  const std::string& text() const { return text_; }
  Style style() const { return style_; }

 private:
  std::string text_;
  Style style_;
};

using Line = std::vector<Span>;
using Lines = std::vector<Line>;

// The cells that `line` takes on a terminal.
int Width(const Line& line);

// `line`, cut to at most `width` cells. A cut ends with an ellipsis.
Line Truncate(const Line& line, int width);

// Makes each span of `rows` a column. Columns that are empty throughout take no room.
Lines AlignColumns(const Lines& rows);

// The bytes to write, without a line break.
std::string Render(const Line& line, bool color);

// A text of several lines, such as a JSON document. Tabs become spaces.
Lines SplitLines(const std::string& text);

void Append(Lines& lines, const Lines& more);

}  // namespace ampgw::cli
