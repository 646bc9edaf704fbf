#include "tests/benchmarks/bare_server.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <memory>
#include <stdexcept>

#include "absl/synchronization/mutex.h"

namespace ampgw::bench {
namespace {

constexpr int kWaitingCalls = 32;

// Its own tag on the queue.
struct BareCall {
  enum class Awaits { kArrival, kRequest, kEnd };

  Awaits awaits = Awaits::kArrival;
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
  grpc::ByteBuffer request;
};

}  // namespace

void ServeBare(int port, const std::string& reply, bool tuned) {
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  if (tuned) {
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, 1);
  }
  builder.AddListeningPort("127.0.0.1:" + std::to_string(port), grpc::InsecureServerCredentials());
  builder.RegisterAsyncGenericService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (server == nullptr) throw std::runtime_error("cannot listen");

  const grpc::Slice constant(reply.data(), reply.size(), grpc::Slice::STATIC_SLICE);
  const auto await_call = [&] {
    auto* call = new BareCall;
    service.RequestCall(&call->context, &call->stream, queue.get(), queue.get(), call);
  };
  for (int i = 0; i < kWaitingCalls; ++i) await_call();

  void* tag = nullptr;
  bool ok = false;
  while (queue->Next(&tag, &ok)) {
    auto* call = static_cast<BareCall*>(tag);
    if (!ok || call->awaits == BareCall::Awaits::kEnd) {
      delete call;
    } else if (call->awaits == BareCall::Awaits::kArrival) {
      await_call();
      call->awaits = BareCall::Awaits::kRequest;
      call->stream.Read(&call->request, call);
    } else {
      call->awaits = BareCall::Awaits::kEnd;
      call->stream.WriteAndFinish(grpc::ByteBuffer(&constant, 1), {}, grpc::Status::OK, call);
    }
  }
}

}  // namespace ampgw::bench
