// References to datasets, by the gateway's grammar.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace amp::gateway::internal {

struct Reference {
  // INVALID_REQUEST if it is malformed.
  static absl::StatusOr<Reference> Parse(absl::string_view text);

  // `namespace/name`.
  std::string dataset;
  // `latest` if none was written. A hash is in lower case.
  std::string revision;
  bool is_hash = false;
};

}  // namespace amp::gateway::internal
