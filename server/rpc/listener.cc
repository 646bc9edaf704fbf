#include "server/rpc/listener.h"

#include <grpc/grpc.h>
#include <grpcpp/alarm.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <utility>

#include "server/rpc/grpc_version.h"

namespace ampgw::rpc {
namespace {

constexpr int kLeastClientPingIntervalMs = 5'000;

int Milliseconds(absl::Duration duration) {
  return static_cast<int>(absl::ToInt64Milliseconds(duration));
}

void Tune(grpc::ServerBuilder& builder, const ListenerOptions& options) {
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  if (options.max_connection_age != absl::ZeroDuration()) {
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                               Milliseconds(options.max_connection_age));
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS,
                               Milliseconds(options.max_connection_age_grace));
  }
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, Milliseconds(options.keepalive_interval));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPeerTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kPeerTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kLeastClientPingIntervalMs);
  builder.AddChannelArgument(GRPC_ARG_MAX_METADATA_SIZE, kMaxMetadataBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(options.max_buffer_bytes));
}

// Opens a port whose connections go to the server that `builder` makes, and fills in its number.
absl::Status AddPort(grpc::ServerBuilder& builder, Acceptor& acceptor, Port port,
                     http::Address& address, std::shared_ptr<grpc::ServerCredentials> credentials) {
  using grpc::experimental::ExternalConnectionAcceptor;
  const std::shared_ptr<ExternalConnectionAcceptor> server =
      builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          std::move(credentials));
  const absl::StatusOr<int> bound =
      acceptor.Listen(port, address, [server](int connection, int listening) {
        ExternalConnectionAcceptor::NewConnectionParameters parameters;
        parameters.fd = connection;
        parameters.listener_fd = listening;
        server->HandleNewConnection(&parameters);
      });
  if (bound.ok()) address.port = *bound;
  return bound.status();
}

gpr_timespec QueueDeadline(absl::Duration patience) {
  if (patience <= absl::ZeroDuration()) return gpr_inf_past(GPR_CLOCK_MONOTONIC);
  return gpr_time_from_micros(absl::ToInt64Microseconds(std::min(patience, absl::Hours(1))),
                              GPR_TIMESPAN);
}

}  // namespace

bool TakeEventFrom(grpc::CompletionQueue& queue, absl::Duration patience) {
  void* tag = nullptr;
  bool ok = false;
  if (queue.AsyncNext(&tag, &ok, QueueDeadline(patience)) != queue.GOT_EVENT) return false;
  static_cast<loop::Tag*>(tag)->Complete(ok);
  return true;
}

void Drain(grpc::CompletionQueue& queue) {
  queue.Shutdown();
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) {
  }
}

bool Listener::TakeEvent(absl::Duration patience) { return TakeEventFrom(*queue_, patience); }

void Listener::Wake(loop::Tag& tag) {
  alarm_->Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &tag);
}

Listener::Listener(ListenerOptions options)
    : bound_(std::move(options)), alarm_(std::make_unique<grpc::Alarm>()) {}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(const ListenerOptions& options) {
  AdoptLibraryLogs();
  std::unique_ptr<Listener> listener(new Listener(options));
  grpc::ServerBuilder builder;
  Tune(builder, options);
  listener->intake_ = Intake::Create(builder, options);
  ListenerOptions& bound = listener->bound_;
  absl::Status opened = AddPort(builder, listener->acceptor_, Port::kGrpc, bound.address,
                                listener->intake_->Credentials(bound.tls ? &*bound.tls : nullptr));
  if (opened.ok() && bound.tls && bound.tls->health_listen) {
    opened = AddPort(builder, listener->acceptor_, Port::kHealth, *bound.tls->health_listen,
                     listener->intake_->Credentials(nullptr));
  }
  if (!opened.ok()) return opened;
  listener->queue_ = builder.AddCompletionQueue();
  listener->server_ = builder.BuildAndStart();
  if (listener->server_ != nullptr) return listener;
  return absl::InternalError("gRPC could not start its server");
}

Listener::~Listener() {
  acceptor_.Stop();
  if (closer_.joinable()) closer_.join();
  server_.reset();
  if (queue_ != nullptr) Drain(*queue_);
}

Task<void> Listener::Close(async::Scheduler& loop) {
  acceptor_.Stop();
  return intake_->SendClientsAway(*this, loop);
}

void Listener::ShutDown(bool cancel_calls) {
  if (closer_.joinable()) return;
  closer_ = std::thread([this, cancel_calls] {
    server_->Shutdown(cancel_calls ? gpr_inf_past(GPR_CLOCK_MONOTONIC)
                                   : gpr_inf_future(GPR_CLOCK_MONOTONIC));
    disconnected_ = true;
  });
}

void Listener::Disconnect() {
  // First, so that no connection is left to bring a call to a server that has shut down.
  grpc_server_cancel_all_calls(server_->c_server());
  ShutDown(/*cancel_calls=*/true);
}

}  // namespace ampgw::rpc
