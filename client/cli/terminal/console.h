#pragma once

#include <functional>
#include <iosfwd>
#include <string>

#include "client/cli/terminal/text.h"

namespace ampgw::cli {

struct ScreenSize {
  int columns = 80;
  int rows = 24;
};

// What the standard streams are attached to. The defaults describe pipes.
struct Terminal {
  // Standard output can redraw lines.
  bool live = false;
  bool color = false;
  bool error_color = false;
  // Someone can answer a question.
  bool interactive = false;
  std::function<ScreenSize()> size = [] { return ScreenSize{}; };
  // Called before a long wait: from then on, the program ends when its output has no reader.
  std::function<void()> end_with_reader = [] {};
  // Drops what has been typed and not yet read.
  std::function<void()> discard_input = [] {};
};

// Describes the process's own streams, and obeys `NO_COLOR` and `TERM=dumb`.
Terminal DetectTerminal();

// All input and output of a command. It changes no terminal mode and never hides the cursor, so
// any signal may end the program at any time and leave nothing to restore.
class Console {
 public:
  Console(std::istream& in, std::ostream& out, std::ostream& err, Terminal terminal);

  const Terminal& terminal() const { return terminal_; }
  std::istream& in() { return in_; }

  // Results go to standard output, above the live lines.
  void Print(const Lines& lines);
  // Everything else goes to standard error.
  void Note(const Line& line);
  void Warn(const std::string& text);

  // Replaces the live lines at the end of the output, cut to fit the screen. Needs `live`.
  void ShowLive(Lines lines);
  // Leaves the live lines where they are, as ordinary output.
  void KeepLive();

  // Needs `interactive`. Anything but "y" or "yes" is no. What was typed before the question is no
  // answer to it.
  bool Confirm(const std::string& question);

  // A write to standard output failed.
  bool broken() const;

 private:
  std::string EraseLive();
  std::string DrawLive();

  std::istream& in_;
  std::ostream& out_;
  std::ostream& err_;
  Terminal terminal_;
  Lines live_;
  int drawn_rows_ = 0;
};

}  // namespace ampgw::cli
