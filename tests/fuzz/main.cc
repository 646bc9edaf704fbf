// One libFuzzer program for all targets: `amp-gateway-fuzz --target=names CORPUS`.
#include <map>

#include "absl/strings/strip.h"
#include "server/telemetry/log.h"
#include "tests/fuzz/targets.h"

namespace {

void (*chosen_target)(const std::string&) = nullptr;

}  // namespace

// libFuzzer leaves arguments that start with two dashes to us.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  namespace fuzz = ampgw::fuzz;
  const std::map<absl::string_view, decltype(chosen_target)> targets = {
      {"abi", fuzz::FuzzAbi},
#ifdef AMPGW_INFLATES
      {"compressed", fuzz::FuzzCompressed},
#endif
      {"config", fuzz::FuzzConfig},
      {"identity", fuzz::FuzzIdentity},
      {"json", fuzz::FuzzJson},
      {"names", fuzz::FuzzNames},
      {"project", fuzz::FuzzProject},
      {"replies", fuzz::FuzzReplies},
      {"sql", fuzz::FuzzSql},
      {"tokens", fuzz::FuzzTokens},
      {"traces", fuzz::FuzzTraces}};
  ampgw::telemetry::ConfigureLog({.level = ampgw::telemetry::Level::kError});
  for (int index = 1; index < *count; ++index) {
    absl::string_view argument = (*arguments)[index];
    if (absl::ConsumePrefix(&argument, "--write-reply-corpus=")) {
      fuzz::WriteReplyCorpus(std::string(argument));
      std::exit(0);
    }
    if (absl::ConsumePrefix(&argument, "--target=") && targets.contains(argument)) {
      chosen_target = targets.at(argument);
    }
  }
  if (chosen_target != nullptr) return 0;
  std::fputs("Give --target=NAME, with the name of a folder of tests/fuzz/corpus.\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen_target(std::string(data, size));
  return 0;
}
