// Asking for the health of datasets until it is known.
#pragma once

#include "client/cli/command.h"

namespace ampgw::cli {

// Every page of one listing.
absl::StatusOr<v1::ListDatasetHealthResponse> ListHealth(const Invocation& run,
                                                         v1::ListDatasetHealthRequest request);

// Lists again for as long as that leaves fewer rows pending. A large fleet takes several calls,
// since the gateway spares Amp. It begins none after a `--timeout`.
absl::StatusOr<v1::ListDatasetHealthResponse> AwaitHealth(const Invocation& run,
                                                          v1::ListDatasetHealthRequest request);

// NOT_FOUND if `--namespace` matched nothing, so that a typing mistake does not pass for well.
absl::Status RequireNamespace(const Invocation& run, const v1::ListDatasetHealthResponse& health);

// The value of an option that has no field, or `otherwise`. Zero is refused.
absl::StatusOr<absl::Duration> PositiveDuration(const Invocation& run, const std::string& option,
                                                absl::Duration otherwise);

}  // namespace ampgw::cli
