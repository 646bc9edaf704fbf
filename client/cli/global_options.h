#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "amp/gateway/options.h"

namespace ampgw::cli {

// The options that every command takes, as they were typed.
struct GlobalOptions {
  std::string gateway = amp::gateway::ConnectOptions().address;
  std::string controller;
  std::string timeout;
  bool json = false;
  bool no_cache = false;
  bool allow_partial = false;

  bool tls = false;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  std::string server_name;
  std::string token_file;
  std::vector<std::string> amp_token_files;
  bool allow_plaintext_tokens = false;
  std::string heartbeat_timeout;
};

// Reads the files that `given` names, except token files that the library reads, and `AMPGW_TOKEN`
// if it names no token file.
absl::StatusOr<amp::gateway::ConnectOptions> ToConnectOptions(const GlobalOptions& given,
                                                              std::istream& in);
absl::StatusOr<amp::gateway::CallOptions> ToCallOptions(const GlobalOptions& given);

// Says which argument an error is about.
absl::Status About(const std::string& argument, const absl::Status& status);

}  // namespace ampgw::cli
