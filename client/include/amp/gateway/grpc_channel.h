// For gRPC's own interceptors and channel arguments. It is the only header that includes gRPC.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include <functional>
#include <memory>
#include <string>

#include "amp/gateway/transport.h"

namespace amp::gateway {

// Stands in for `grpc::CreateCustomChannel`, and gets what the library would pass to that. It is
// called again whenever the library gives up on a connection.
using ChannelFactory = std::function<std::shared_ptr<grpc::Channel>(
    const std::string& target, const std::shared_ptr<grpc::ChannelCredentials>& credentials,
    const grpc::ChannelArguments& arguments)>;

// Give the result to `Client`'s constructor.
absl::StatusOr<std::shared_ptr<Transport>> MakeGrpcTransport(const ConnectOptions& options,
                                                             ChannelFactory make_channel);

}  // namespace amp::gateway
