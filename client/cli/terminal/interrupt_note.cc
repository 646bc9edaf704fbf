#include "client/cli/terminal/interrupt_note.h"

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <utility>

namespace ampgw::cli {
namespace {

std::atomic<const char*> interrupt_text{""};

void WriteNoteAndEnd(int signal) {
  const char* text = interrupt_text;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text, std::strlen(text));
  std::signal(signal, SIG_DFL);
  raise(signal);
}

void CatchUnlessIgnored(int signal, struct sigaction& before) {
  sigaction(signal, nullptr, &before);
  if (before.sa_handler != SIG_IGN) std::signal(signal, WriteNoteAndEnd);
}

}  // namespace

InterruptNote::InterruptNote(std::string text) : text_(std::move(text)) {
  interrupt_text = text_.c_str();
  CatchUnlessIgnored(SIGINT, on_interrupt_);
  CatchUnlessIgnored(SIGTERM, on_terminate_);
}

InterruptNote::~InterruptNote() {
  sigaction(SIGINT, &on_interrupt_, nullptr);
  sigaction(SIGTERM, &on_terminate_, nullptr);
}

}  // namespace ampgw::cli
