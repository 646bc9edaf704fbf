#pragma once

#include "client/cli/command.h"

namespace ampgw::cli {

// Tells the user when a stream breaks, once, and when it is back.
class Reconnections {
 public:
  // `reached`: the gateway has answered this command already.
  Reconnections(Console& console, bool reached) : console_(console), reached_(reached) {}

  // Returns whether to reconnect.
  bool NoteBreak(const absl::Status& cause);
  void NoteAnswer();

 private:
  Console& console_;
  bool reached_;
  bool reconnecting_ = false;
};

}  // namespace ampgw::cli
