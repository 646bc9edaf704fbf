#include "amp/gateway/test_gateway.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <system_error>
#include <thread>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace amp::gateway {
namespace {

// Gives the address that the program says it listens on, or else all that it said. Then it reads
// on, so that the program never waits for its pipe.
void ReadOutput(int descriptor, std::promise<absl::StatusOr<std::string>> address) {
  constexpr absl::string_view kListening = "listening on ";
  const std::unique_ptr<FILE, int (*)(FILE*)> output(fdopen(descriptor, "r"), std::fclose);
  std::string said;
  size_t at = std::string::npos;
  char line[4096];
  while (at == std::string::npos && std::fgets(line, sizeof line, output.get()) != nullptr)
    at = said.append(line).find(kListening.data());
  if (at == std::string::npos) return address.set_value(absl::FailedPreconditionError(said));
  at += kListening.size();
  address.set_value(said.substr(at, said.find_first_of(" \"\n", at) - at));
  while (std::fgets(line, sizeof line, output.get()) != nullptr) {
  }
}

class Program {
 public:
  ~Program() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // Gives its address. A flag replaces the default of the same name.
  absl::StatusOr<std::string> Start(const std::string& name, std::vector<std::string> flags,
                                    const std::vector<std::string>& defaults) {
    for (const std::string& flag : defaults) {
      const std::string key = flag.substr(0, flag.find('='));
      const auto replaces = [&key](const auto& given) { return absl::StartsWith(given, key); };
      if (key == "--controller" || absl::c_none_of(flags, replaces)) flags.push_back(flag);
    }
    const absl::string_view folder = absl::NullSafeStringView(std::getenv("AMPGW_BIN_DIR"));
    std::string program = folder.empty() ? name : absl::StrCat(folder, "/", name);
    std::vector<char*> arguments = {program.data()};
    for (std::string& flag : flags) arguments.push_back(flag.data());
    arguments.push_back(nullptr);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot make a pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    const int error =
        posix_spawnp(&pid_, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    std::promise<absl::StatusOr<std::string>> promise;
    auto future = promise.get_future();
    std::thread(ReadOutput, ends[0], std::move(promise)).detach();
    if (error != 0) {
      return absl::NotFoundError(absl::StrCat(
          "cannot run ", name, ": put it on PATH, or set AMPGW_BIN_DIR to its folder: ",
          std::generic_category().message(error)));
    }
    if (future.wait_for(std::chrono::seconds(30)) != std::future_status::ready)
      return absl::DeadlineExceededError(name + " did not listen within 30 s");
    auto address = future.get();
    if (address.ok()) return address;
    return absl::FailedPreconditionError(
        absl::StrCat(name, " did not start: ", address.status().message()));
  }

 private:
  pid_t pid_ = 0;
};

}  // namespace

absl::StatusOr<TestGateway> TestGateway::Start(const TestGatewayOptions& options) {
  const auto sim = std::make_shared<Program>();
  const auto sim_address = sim->Start("amp-sim", options.sim_flags, {"--listen=127.0.0.1:0"});
  if (!sim_address.ok()) return sim_address.status();
  const std::string sim_url = "http://" + *sim_address;
  const auto gateway = std::make_shared<Program>();
  const auto address =
      gateway->Start("amp-gateway", options.gateway_flags,
                     {"--listen=127.0.0.1:0", "--log-format=json", "--poll-interval=50ms",
                      "--progress-interval=50ms", "--controller=default=" + sim_url});
  if (!address.ok()) return address.status();
  ConnectOptions connection;
  connection.address = *address;
  const auto client = Client::Connect(connection);
  if (!client.ok()) return client.status();
  return TestGateway{*client, *address, sim_url, {gateway, sim}};
}

}  // namespace amp::gateway
