#pragma once

#include <grpcpp/impl/service_type.h>

#include <string>

#include "server/rpc/routes.h"

namespace ampgw::rpc {

// The long-lived methods, numbered as in LongLivedPaths. A call's queue is chosen before it
// arrives, so these must be asked for by name, apart from the rest.
class StreamService : public grpc::Service {
 public:
  StreamService() {
    int index = 0;
    for (const std::string& path : LongLivedPaths()) {
      AddMethod(new grpc::internal::RpcServiceMethod(
          path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING, nullptr));
      MarkMethodRaw(index++);
    }
  }

  using Service::RequestAsyncBidiStreaming;
};

}  // namespace ampgw::rpc
