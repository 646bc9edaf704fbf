#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace e2e {

// How long a test waits for anything. A real worker on a busy machine can be slow.
inline constexpr absl::Duration kPatience = absl::Seconds(90);

// Returns once `condition` holds. Throws, naming `what`, if it does not within kPatience.
void Await(const std::string& what, const std::function<bool()>& condition);

// One of our programs, listening on a free loopback port. It does not outlive the test program.
class Process {
 public:
  // Returns once it listens. Throws if it ends first.
  Process(const std::string& program, std::vector<std::string> arguments);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Fails the test unless SIGTERM ends it with status 0, so a crash or a leak is noticed.
  ~Process();

  const std::string& address() const { return address_; }

 private:
  std::string Log() const;
  bool FindAddress();

  std::string path_;
  int log_;
  pid_t pid_;
  std::string address_;
};

}  // namespace e2e
