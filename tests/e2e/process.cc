#include "tests/e2e/process.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "absl/time/clock.h"

namespace e2e {

void Await(const std::string& what, const std::function<bool()>& condition) {
  for (const absl::Time give_up_at = absl::Now() + kPatience; !condition();) {
    if (absl::Now() > give_up_at) throw std::runtime_error("gave up waiting for " + what);
    absl::SleepFor(absl::Milliseconds(10));
  }
}

Process::Process(const std::string& program, std::vector<std::string> arguments)
    : path_(AMPGW_BIN_DIR "/" + program), log_(memfd_create("log", MFD_CLOEXEC)) {
  arguments.insert(arguments.begin(), {path_, "--listen", "127.0.0.1:0"});
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t index = 0; index < arguments.size(); ++index) argv[index] = arguments[index].data();
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot start " + path_);
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log_, STDOUT_FILENO);
    dup2(log_, STDERR_FILENO);
    execv(argv[0], argv.data());
    _exit(127);
  }
  Await(path_ + " to listen", [this] { return FindAddress(); });
}

Process::~Process() {
  kill(pid_, SIGTERM);
  int status = -1;
  waitpid(pid_, &status, 0);
  EXPECT_EQ(status, 0) << path_ << " did not end cleanly:\n" << Log();
  close(log_);
}

std::string Process::Log() const {
  std::ostringstream text;
  text << std::ifstream("/proc/self/fd/" + std::to_string(log_)).rdbuf();
  return text.str();
}

bool Process::FindAddress() {
  const std::string log = Log();
  const std::string marker = "listening on ";
  if (const size_t found = log.find(marker); found != std::string::npos) {
    const size_t start = found + marker.size();
    const size_t end = log.find_first_not_of("0123456789.:", start);
    if (end != std::string::npos) address_ = log.substr(start, end - start);
  }
  if (waitpid(pid_, nullptr, WNOHANG) != 0) throw std::runtime_error(path_ + " ended:\n" + Log());
  return !address_.empty();
}

}  // namespace e2e
