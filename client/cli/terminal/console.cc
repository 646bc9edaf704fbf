#include "client/cli/terminal/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <istream>
#include <ostream>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace ampgw::cli {
namespace {

ScreenSize MeasureScreen() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
    return {};
  }
  return {size.ws_col, size.ws_row};
}

// A quiet watch writes nothing, so `ampgw jobs watch ... | head -1` would never meet SIGPIPE.
void EndWithReader() {
  std::thread([] {
    pollfd output{STDOUT_FILENO, 0, 0};
    if (poll(&output, 1, -1) == 1 && (output.revents & POLLERR) != 0) raise(SIGPIPE);
  }).detach();
}

}  // namespace

Terminal DetectTerminal() {
  const bool capable = absl::NullSafeStringView(std::getenv("TERM")) != "dumb";
  const bool color = capable && absl::NullSafeStringView(std::getenv("NO_COLOR")).empty();
  const auto is_terminal = [](int stream) { return isatty(stream) == 1; };
  return {.live = capable && is_terminal(STDOUT_FILENO),
          .color = color && is_terminal(STDOUT_FILENO),
          .error_color = color && is_terminal(STDERR_FILENO),
          .interactive = is_terminal(STDIN_FILENO) && is_terminal(STDERR_FILENO),
          .size = MeasureScreen,
          .end_with_reader = EndWithReader,
          .discard_input = [] { tcflush(STDIN_FILENO, TCIFLUSH); }};
}

Console::Console(std::istream& in, std::ostream& out, std::ostream& err, Terminal terminal)
    : in_(in), out_(out), err_(err), terminal_(std::move(terminal)) {}

void Console::Print(const Lines& lines) {
  // One write, so that the live lines do not flicker.
  std::string bytes = EraseLive();
  for (const Line& line : lines) absl::StrAppend(&bytes, Render(line, terminal_.color), "\n");
  out_ << bytes + DrawLive() << std::flush;
}

void Console::Note(const Line& line) {
  out_ << EraseLive() << std::flush;
  err_ << Render(line, terminal_.error_color) + "\n" << std::flush;
  out_ << DrawLive() << std::flush;
}

void Console::Warn(const std::string& text) { Note({{"warning: ", Style::kWarning}, text}); }

void Console::ShowLive(Lines lines) {
  live_ = std::move(lines);
  Print({});
}

void Console::KeepLive() {
  live_.clear();
  drawn_rows_ = 0;
}

bool Console::Confirm(const std::string& question) {
  terminal_.discard_input();
  err_ << Span(question).text() << "? [y/N] " << std::flush;
  std::string answer;
  std::getline(in_, answer);
  answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(answer));
  return answer == "y" || answer == "yes";
}

bool Console::broken() const { return out_.fail(); }

std::string Console::EraseLive() {
  if (drawn_rows_ == 0) return "";
  return absl::StrCat("\r\x1b[", std::exchange(drawn_rows_, 0), "A\x1b[J");
}

// A line that wrapped, or scrolled off the top, could not be erased.
std::string Console::DrawLive() {
  if (live_.empty()) return "";
  const ScreenSize screen = terminal_.size();
  const size_t room = std::max(screen.rows - 1, 1);
  Lines lines = live_;
  if (lines.size() > room) {
    lines.resize(room);
    lines.back() = {{absl::StrCat("and ", live_.size() - room + 1, " more lines"), Style::kDim}};
  }
  std::string bytes;
  for (const Line& line : lines) {
    absl::StrAppend(&bytes, Render(Truncate(line, screen.columns - 1), terminal_.color), "\n");
  }
  drawn_rows_ = static_cast<int>(lines.size());
  return bytes;
}

}  // namespace ampgw::cli
