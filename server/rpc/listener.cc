#include "server/rpc/listener.h"

#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/alarm.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "google/protobuf/stubs/logging.h"
#include "server/rpc/reply_batch.h"
#include "server/rpc/stream_service.h"
#include "server/telemetry/log.h"

// gRPC's public Shutdown sends GOAWAY, but from then on it answers CANCELLED to each call that was
// already on its way, and clients do not retry that. This method of the class behind `grpc_server`
// only sends GOAWAY. libgrpc exports it, but installs no header for it.
namespace grpc_core {
class Server {
 public:
  void SendGoaways();
};
}  // namespace grpc_core

namespace ampgw::rpc {
namespace {

constexpr int kStreamQueues = 32;
constexpr int kLeastClientPingIntervalMs = 5'000;
// Room for a forwarded token for each of several controllers.
constexpr int kMaxMetadataBytes = 64 << 10;

// Left alone, both libraries write to standard error in formats of their own.
void AdoptLibraryLogs() {
  using telemetry::Level;
  gpr_set_log_function([](gpr_log_func_args* entry) {
    telemetry::Log(entry->severity == GPR_LOG_SEVERITY_ERROR ? Level::kWarning : Level::kDebug,
                   "gRPC", {{"detail", entry->message}});
    // gRPC aborts next.
    if (absl::StartsWithIgnoreCase(entry->message, "assertion failed")) telemetry::FlushLog();
  });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char*, int, const std::string& message) {
        // Any caller can cause an error, with a string that is not UTF-8.
        telemetry::Log(level == google::protobuf::LOGLEVEL_FATAL ? Level::kError : Level::kDebug,
                       "protobuf", {{"detail", message}});
        if (level == google::protobuf::LOGLEVEL_FATAL) telemetry::FlushLog();
      });
}

std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const TlsOptions& tls) {
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          tls.key_file, tls.certificate_file, tls.client_ca_file,
          absl::ToInt64Seconds(tls.reload_interval)));
  options.watch_identity_key_cert_pairs();
  if (!tls.client_ca_file.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(tls.require_client_certificate
                                      ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                      : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

int Milliseconds(absl::Duration duration) {
  return static_cast<int>(absl::ToInt64Milliseconds(duration));
}

void Tune(grpc::ServerBuilder& builder, const ListenerOptions& options) {
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Leaves out gRPC's filters for deadlines, sizes and compression, which cost every call time and
  // memory. Exchange keeps the deadline, and measures and inflates the request.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_DEADLINE_CHECKS, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_COMPRESSION, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  builder.SetMaxReceiveMessageSize(-1);
  if (options.max_connection_age == absl::ZeroDuration()) {
    builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, 1);
  } else {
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
  // A request can be measured only once gRPC holds all of it, so the quota bounds what it holds.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(options.max_buffer_bytes));
}

// Opens a port whose connections go to the server that `builder` makes, and fills in its number.
absl::Status AddPort(grpc::ServerBuilder& builder, Acceptor& acceptor, Port port, Address& address,
                     std::shared_ptr<grpc::ServerCredentials> credentials) {
  using grpc::experimental::ExternalConnectionAcceptor;
  const std::shared_ptr<ExternalConnectionAcceptor> server =
      builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          std::move(credentials));
  const absl::StatusOr<int> bound = acceptor.Listen(port, address, [server](int connection) {
    ExternalConnectionAcceptor::NewConnectionParameters parameters;
    parameters.fd = connection;
    server->HandleNewConnection(&parameters);
  });
  if (bound.ok()) address.port = *bound;
  return bound.status();
}

// Waiting on it does no I/O: the main queue's does that for every call.
std::unique_ptr<grpc::CompletionQueue> PassiveQueue() {
  const grpc_completion_queue_attributes attributes = {GRPC_CQ_CURRENT_VERSION, GRPC_CQ_NEXT,
                                                       GRPC_CQ_NON_POLLING, nullptr};
  return std::make_unique<grpc::CompletionQueue>(grpc_completion_queue_create(
      grpc_completion_queue_factory_lookup(&attributes), &attributes, nullptr));
}

void ShutDown(grpc::CompletionQueue& queue) {
  queue.Shutdown();
  void* tag = nullptr;
  bool ok = false;
  while (queue.Next(&tag, &ok)) {
  }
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

bool Listener::TakeEvent(absl::Duration patience) {
  // The queue runs empty after each connection's calls, and before the loop sleeps.
  if (patience > absl::ZeroDuration()) FlushReplies();
  const bool taken = TakeEventFrom(*queue_, patience);
  if (!taken) FlushReplies();
  return taken;
}

void Listener::Wake(loop::Tag& tag) {
  alarm_->Set(queue_.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), &tag);
}

Listener::Listener(ListenerOptions options)
    : bound_(std::move(options)),
      service_(std::make_unique<grpc::AsyncGenericService>()),
      alarm_(std::make_unique<grpc::Alarm>()),
      stream_service_(std::make_unique<StreamService>()) {}

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(const ListenerOptions& options) {
  AdoptLibraryLogs();
  // Debian builds Abseil with this debugging aid on, which slows each of gRPC's locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::unique_ptr<Listener> listener(new Listener(options));
  grpc::ServerBuilder builder;
  Tune(builder, options);
  ListenerOptions& bound = listener->bound_;
  absl::Status opened =
      AddPort(builder, listener->acceptor_, Port::kGrpc, bound.address,
              bound.tls ? TlsCredentials(*bound.tls) : grpc::InsecureServerCredentials());
  if (opened.ok() && bound.tls && bound.tls->health_listen) {
    opened = AddPort(builder, listener->acceptor_, Port::kHealth, *bound.tls->health_listen,
                     grpc::InsecureServerCredentials());
  }
  if (!opened.ok()) return opened;
  builder.RegisterAsyncGenericService(listener->service_.get());
  builder.RegisterService(listener->stream_service_.get());
  listener->queue_ = builder.AddCompletionQueue();
  for (int i = 0; i < kStreamQueues; ++i) listener->stream_queues_.push_back(PassiveQueue());
  listener->server_ = builder.BuildAndStart();
  if (listener->server_ != nullptr) return listener;
  return absl::InternalError("gRPC could not start its server");
}

Listener::~Listener() {
  acceptor_.Stop();
  if (closer_.joinable()) closer_.join();
  server_.reset();
  if (queue_ != nullptr) ShutDown(*queue_);
  for (const auto& queue : stream_queues_) ShutDown(*queue);
}

void Listener::Close() {
  acceptor_.Stop();
  // It needs the execution context that gRPC's own threads have, and an alarm runs on one of those.
  absl::Notification sent;
  grpc::Alarm now;
  now.Set(gpr_inf_past(GPR_CLOCK_MONOTONIC), [this, &sent](bool) {
    reinterpret_cast<grpc_core::Server*>(server_->c_server())->SendGoaways();
    sent.Notify();
  });
  sent.WaitForNotification();
}

void Listener::Disconnect(std::function<void()> stopped) {
  // First, so that no connection is left to bring a call to a server that has shut down.
  grpc_server_cancel_all_calls(server_->c_server());
  closer_ = std::thread([this, stopped = std::move(stopped)] {
    server_->Shutdown(gpr_inf_past(GPR_CLOCK_MONOTONIC));
    stopped();
  });
}

}  // namespace ampgw::rpc
