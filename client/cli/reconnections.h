#pragma once

#include <set>
#include <string>

#include "client/cli/command.h"

namespace ampgw::cli {

// Tells the user why a stream is broken, once for each reason, and when it is back.
class Reconnections {
 public:
  // `reached`: the gateway has answered this command already.
  Reconnections(Console& console, bool reached) : console_(console), reached_(reached) {}

  // Returns whether to reconnect.
  bool NoteBreak(const absl::Status& cause);
  void NoteAnswer();
  bool is_broken() const { return !told_.empty(); }

 private:
  Console& console_;
  bool reached_;
  // The reasons since the last answer.
  std::set<std::string> told_;
};

}  // namespace ampgw::cli
