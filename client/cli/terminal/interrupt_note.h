#pragma once

#include <csignal>
#include <string>

namespace ampgw::cli {

// While one exists, SIGINT and SIGTERM first write `text` to standard error, and then end the
// program as they would have. A signal that is ignored stays ignored. One at a time.
class InterruptNote {
 public:
  explicit InterruptNote(std::string text);
  ~InterruptNote();
  InterruptNote(const InterruptNote&) = delete;
  InterruptNote& operator=(const InterruptNote&) = delete;

 private:
  const std::string text_;
  struct sigaction on_interrupt_ {};
  struct sigaction on_terminate_ {};
};

}  // namespace ampgw::cli
