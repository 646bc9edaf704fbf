// Checks of PEM files. gRPC and libcurl read them only at a handshake, and would fail every one.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace ampgw::rpc {

absl::Status CheckCertificateFile(const std::string& path);
// The key must be unencrypted, and belong to the first certificate.
absl::Status CheckKeyFile(const std::string& key_path, const std::string& certificate_path);

}  // namespace ampgw::rpc
