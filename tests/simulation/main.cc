// amp-gateway-simulation: README.md is its manual.
#include <getopt.h>
#include <unistd.h>

#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <optional>

#include "absl/strings/numbers.h"
#include "tests/simulation/run.h"
#include "tests/simulation/teams/run.h"

namespace ampgw::simulation {
namespace {

constexpr char kUsage[] =
    "Usage: amp-gateway-simulation [--seed N | --seeds COUNT [--first-seed N]] [OPTION]...\n"
    "  --teams        run teams that publish and retire, in place of the reads and streams\n"
    "  --history      print everything that happens\n"
    "  --keep-going   do not stop at the first seed that fails\n"
    "  --every-check  fail unless every check applied at least once\n";
constexpr unsigned kSecondsForOneSeed = 120;

struct Flags {
  uint64_t first_seed = 1;
  uint64_t seeds = 1;
  bool teams = false;
  bool history = false;
  bool keep_going = false;
  bool every_check = false;
};

std::optional<Flags> ParseFlags(int argc, char** argv) {
  const option known[] = {
      {"seed", required_argument, nullptr, 'f'},  {"first-seed", required_argument, nullptr, 'f'},
      {"seeds", required_argument, nullptr, 'n'}, {"teams", no_argument, nullptr, 't'},
      {"history", no_argument, nullptr, 'h'},     {"keep-going", no_argument, nullptr, 'k'},
      {"every-check", no_argument, nullptr, 'e'}, {}};
  Flags flags;
  for (int flag = 0; (flag = getopt_long(argc, argv, "", known, nullptr)) != -1;) {
    if (flag == '?' || (flag == 'f' && !absl::SimpleAtoi(optarg, &flags.first_seed)) ||
        (flag == 'n' && !absl::SimpleAtoi(optarg, &flags.seeds))) {
      return std::nullopt;
    }
    flags.teams |= flag == 't';
    flags.history |= flag == 'h';
    flags.keep_going |= flag == 'k';
    flags.every_check |= flag == 'e';
  }
  return optind == argc ? std::optional(flags) : std::nullopt;
}

// Written beforehand, since a signal handler may not format text.
char crash_message[80];

void NameSeedAndDie(int signal) {
  [[maybe_unused]] const ssize_t written =
      write(STDOUT_FILENO, crash_message, strlen(crash_message));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Gives whether every check of that kind of run applied.
bool PrintTally(const Tally& tally, bool teams) {
  const size_t end = teams ? tally.size() : kFirstTeamCheck;
  bool all_applied = true;
  for (size_t index = teams ? kFirstTeamCheck : 0; index < end; ++index) {
    all_applied &= tally[index] > 0;
    std::printf("%-26s %12" PRIu64 "%s\n", kCheckNames[index].data(), tally[index],
                tally[index] == 0 ? "  never applied" : "");
  }
  return all_applied;
}

bool RunSeeds(const Flags& flags) {
  const auto run_seed = flags.teams ? teams::RunSeed : RunSeed;
  Tally tally = {};
  uint64_t run = 0;
  uint64_t failed = 0;
  for (; run < flags.seeds && (failed == 0 || flags.keep_going); ++run) {
    const uint64_t seed = flags.first_seed + run;
    std::snprintf(crash_message, sizeof(crash_message), "seed %" PRIu64 " crashed or hung\n", seed);
    alarm(kSecondsForOneSeed);
    const std::string violation = run_seed(seed, tally, flags.history ? stdout : nullptr);
    if (violation.empty()) continue;
    ++failed;
    std::printf("seed %" PRIu64 " broke %s\n", seed, violation.c_str());
  }
  const bool thorough = flags.seeds == 1 || PrintTally(tally, flags.teams);
  std::printf("%" PRIu64 " seeds run, %" PRIu64 " failed\n", run, failed);
  return failed == 0 && (!flags.every_check || (thorough && flags.seeds > 1));
}

}  // namespace
}  // namespace ampgw::simulation

int main(int argc, char** argv) {
  const auto flags = ampgw::simulation::ParseFlags(argc, argv);
  if (!flags.has_value()) {
    std::fputs(ampgw::simulation::kUsage, stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  // The gateways' logs are dropped. Sanitizers write to the descriptor, which stays.
  stderr = std::fopen("/dev/null", "w");
  for (const int signal : {SIGABRT, SIGALRM, SIGSEGV}) {
    std::signal(signal, ampgw::simulation::NameSeedAndDie);
  }
  try {
    return ampgw::simulation::RunSeeds(*flags) ? 0 : 1;
  } catch (const std::exception& error) {
    std::puts(error.what());
    // So that the handler above names the seed.
    std::abort();
  }
}
