#include <CLI/CLI.hpp>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "sim/features.h"
#include "sim/http_server.h"
#include "sim/simulator.h"

namespace {

struct Options {
  std::string api = "2026-11";
  std::string listen = "127.0.0.1:1610";
  double blocks_per_second = 1000;
  int64_t head = 1000;
  std::vector<std::string> features;
};

// The members of the setting `features`, from flags of the form NAME[=true|false].
std::string FeatureMembers(const std::vector<std::string>& flags) {
  ampsim::Features features;
  const auto known = ampsim::FeatureSwitches(features);
  std::vector<std::string> members;
  for (const std::string& flag : flags) {
    const size_t equals = flag.find('=');
    const std::string name = flag.substr(0, equals);
    const std::string value = equals == std::string::npos ? "true" : flag.substr(equals + 1);
    if (!known.contains(name))
      throw std::runtime_error("--feature: unknown feature '" + name + "'");
    if (value != "true" && value != "false") {
      throw std::runtime_error("--feature: expected NAME[=true|false], got '" + flag + "'");
    }
    members.push_back(absl::StrFormat(R"("%s":%s)", name, value));
  }
  return absl::StrJoin(members, ",");
}

void Serve(const Options& options) {
  const size_t colon = options.listen.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(options.listen.substr(colon + 1), &port) || port > UINT16_MAX) {
    throw std::runtime_error("--listen: expected HOST:PORT, got '" + options.listen + "'");
  }
  const std::string host = options.listen.substr(0, colon);

  ampsim::Simulator simulator(options.api, absl::Now());
  const std::string settings =
      absl::StrFormat(R"({"blocks_per_second":%.17g,"head":%d,"features":{%s}})",
                      options.blocks_per_second, options.head, FeatureMembers(options.features));
  const ampsim::Reply set = simulator.Handle({"PUT", "/_sim/settings", {}, settings}, absl::Now());
  if (set.status != 200) throw std::runtime_error(set.body);

  ampsim::HttpServer server(simulator);
  port = server.Listen(std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]")), port);
  std::cout << "amp-sim listening on " << host << ":" << port << std::endl;
  server.Run();
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("A stateful stand-in for an Amp controller. Routes under /_sim/ steer it.",
               "amp-sim");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "amp-sim " AMPSIM_VERSION);
  app.add_option("--api", options.api, "The release of Amp to imitate")
      ->check(CLI::IsMember({"2026-03", "2026-04", "2026-11"}));
  app.add_option("--listen", options.listen, "HOST:PORT; port 0 picks a free one");
  app.add_option("--blocks-per-second", options.blocks_per_second, "How fast a job fills tables");
  app.add_option("--head", options.head, "The chain's newest block");
  app.add_option("--feature", options.features, "Switches one feature of the release; repeatable")
      ->type_name("NAME[=true|false]")
      ->default_str("")
      ->allow_extra_args(false);
  CLI11_PARSE(app, argc, argv);
  Serve(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "amp-sim: " << error.what() << "\n";
  return 1;
}
