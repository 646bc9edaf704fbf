// The only file of the client that includes gRPC. Every RPC takes one path, over raw bytes.

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <cstdlib>
#include <limits>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "amp/gateway/errors.h"
#include "amp/gateway/grpc_channel.h"
#include "amp/gateway/v1/dataset_service.pb.h"
#include "client/lib/connect_options.h"
#include "client/lib/error_details.h"
#include "client/lib/messages.h"

namespace amp::gateway {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;

gpr_timespec FromNow(absl::Duration duration) {
  // gRPC takes the greatest count to mean never, and Abseil converts infinity to that.
  const auto span = gpr_time_from_micros(absl::ToInt64Microseconds(duration), GPR_TIMESPAN);
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), span);
}

std::shared_ptr<grpc::Channel> OpenChannel(const ConnectOptions& options,
                                           const ChannelFactory& make_channel) {
  grpc::ChannelArguments arguments;
  // Otherwise a new channel would share the connection that it is meant to replace.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // An `http_proxy` that is set for the web should not catch the gateway's traffic.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, std::getenv("grpc_proxy") != nullptr ? 1 : 0);
  // A manifest can be larger than gRPC's default of 4 MiB. The gateway has the limit.
  arguments.SetMaxReceiveMessageSize(-1);
  // gRPC resends a call from a retired connection only if the request fits its retry buffer.
  arguments.SetInt(GRPC_ARG_PER_RPC_RETRY_BUFFER_SIZE, std::numeric_limits<int>::max());
  // Pings find a dead connection under a long call, which has no heartbeats.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  auto credentials = grpc::InsecureChannelCredentials();
  if (const auto& tls = options.tls) {
    credentials = grpc::SslCredentials({tls->ca_pem, tls->private_key_pem, tls->certificate_pem});
    if (!tls->server_name.empty()) arguments.SetSslTargetNameOverride(tls->server_name);
  }
  return make_channel(options.address, credentials, arguments);
}

// With no reason, these are how gRPC reports a connection that broke, or that a proxy reset.
bool IsBreak(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) || absl::IsInternal(status) ||
         absl::IsUnknown(status);
}

// gRPC shows HTTP/2's REFUSED_STREAM only in its text, which newer versions put in brackets. A
// stream above a GOAWAY's last id it sends again by itself.
bool IsRefusal(const absl::Status& status) {
  return absl::EndsWith(status.message().substr(0, status.message().find_last_not_of(')') + 1),
                        "RST_STREAM with error code 7");
}

// How gRPC words a call that it had no connection for, also when that was its own second attempt.
bool FoundNoConnection(const absl::Status& status) {
  return absl::StartsWith(status.message(), "failed to connect to all addresses");
}

bool TellsOfChange(const Message& response) {
  return response.GetDescriptor() == v1::WatchDatasetsResponse::descriptor() &&
         static_cast<const v1::WatchDatasetsResponse&>(response).changes_size() > 0;
}

// One call on the wire, driven from the calling thread.
class WireCall {
 public:
  WireCall(const internal::Metadata& metadata, const CallOptions& options,
           absl::Duration max_silence)
      : max_silence_(max_silence),
        cancellation_(options.cancellation),
        hook_(options.cancellation, [this] { context_.TryCancel(); }) {
    for (const auto& [key, value] : metadata) context_.AddMetadata(key, value);
    context_.set_deadline(FromNow(options.timeout.value_or(absl::InfiniteDuration())));
  }

  ~WireCall() {
    queue_.Shutdown();
    void* tag = nullptr;
    bool ok = false;
    while (queue_.Next(&tag, &ok)) {
    }
  }

  // False if the request certainly did not leave.
  bool Start(const std::shared_ptr<grpc::Channel>& channel, const MethodDescriptor& method,
             const Message& request) {
    const auto path = absl::StrCat("/", method.service()->full_name(), "/", method.name());
    const grpc::Slice bytes(request.SerializeAsString());
    const grpc::ByteBuffer buffer(&bytes, 1);
    grpc::GenericStub stub(channel);
    // If a GOAWAY meets a request on its way out, gRPC 1.51 resends it only if the status has been
    // asked for already. So a unary call is one step, unless it must show that it did not leave.
    if (!method.server_streaming() && AwaitConnection(*channel)) {
      const auto unary = stub.PrepareUnaryCall(&context_, path, buffer, &queue_);
      unary->StartCall();
      unary->Finish(&received_, &status_, this);
      Await();
      return true;
    }
    stream_ = stub.PrepareCall(&context_, path, &queue_);
    stream_->StartCall(this);
    if (!Await()) return false;
    stream_->WriteLast(buffer, grpc::WriteOptions(), this);
    Await();
    return true;
  }

  // Absent at the end of the stream.
  std::optional<grpc::Slice> Read() {
    if (stream_ != nullptr) {
      stream_->Read(&received_, this);
      if (!Await()) return std::nullopt;
    }
    grpc::Slice bytes;
    const bool has_message = received_.DumpToSingleSlice(&bytes).ok();
    received_.Clear();
    return has_message ? std::optional(std::move(bytes)) : std::nullopt;
  }

  absl::Status Finish() {
    if (stream_ != nullptr) {
      stream_->Finish(&status_, this);
      Await();
    }
    return internal::WithErrorDetails(
        {static_cast<absl::StatusCode>(status_.error_code()), status_.error_message()},
        status_.error_details());
  }

  void Abandon() {
    context_.TryCancel();
    Finish().IgnoreError();
  }

  bool fell_silent() const { return fell_silent_; }

  // Only after `Finish`.
  CacheInfo cache_info() const {
    static constexpr std::pair<const char*, CacheState> kStates[] = {
        {"hit", CacheState::kHit},
        {"miss", CacheState::kMiss},
        {"stale", CacheState::kStale},
        {"bypass", CacheState::kBypass}};
    CacheInfo info;
    for (const auto& [name, state] : kStates) {
      if (ResponseMetadata("ampgw-cache") == name) info.state = state;
    }
    int64_t seconds = 0;
    if (absl::SimpleAtoi(ResponseMetadata("age"), &seconds)) info.age = absl::Seconds(seconds);
    return info;
  }

 private:
  // False if connecting fails, or if the call times out or is cancelled first.
  bool AwaitConnection(grpc::Channel& channel) const {
    const gpr_timespec deadline = context_.raw_deadline();
    const auto is_wanted = [&] {
      return gpr_time_cmp(FromNow(absl::ZeroDuration()), deadline) < 0 &&
             (cancellation_ == nullptr || !cancellation_->cancelled());
    };
    for (const auto passing : {GRPC_CHANNEL_IDLE, GRPC_CHANNEL_CONNECTING}) {
      while (is_wanted() && channel.GetState(/*try_to_connect=*/true) == passing) {
        // This wait cannot be cancelled, so it is short.
        channel.WaitForStateChange(passing,
                                   gpr_time_min(deadline, FromNow(absl::Milliseconds(50))));
      }
    }
    return is_wanted() && channel.GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY;
  }

  // Waits for the one operation in flight, and cancels the call if that takes too long.
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    if (queue_.AsyncNext(&tag, &ok, FromNow(max_silence_)) == grpc::CompletionQueue::TIMEOUT) {
      fell_silent_ = true;
      context_.TryCancel();
      queue_.Next(&tag, &ok);
    }
    return ok;
  }

  absl::string_view ResponseMetadata(const char* key) const {
    for (const auto* metadata :
         {&context_.GetServerInitialMetadata(), &context_.GetServerTrailingMetadata()}) {
      const auto found = metadata->find(key);
      if (found != metadata->end()) return {found->second.data(), found->second.size()};
    }
    return {};
  }

  absl::Duration max_silence_;
  const Cancellation* cancellation_;
  bool fell_silent_ = false;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  // Null for a call that is one step.
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer received_;
  grpc::Status status_;
  Cancellation::Hook hook_;
};

class GrpcTransport final : public Transport {
 public:
  GrpcTransport(ConnectOptions options, internal::Metadata metadata, ChannelFactory make_channel)
      : options_(std::move(options)),
        make_channel_(std::move(make_channel)),
        metadata_(options_, std::move(metadata)) {}

  absl::Duration token_renewal_timeout() const override {
    return metadata_.renews_tokens() ? options_.token_renewal_timeout : absl::ZeroDuration();
  }

  absl::Status Send(const MethodDescriptor& method, const Message& request,
                    const CallOptions& options, const Receiver& receive) override {
    const auto metadata = metadata_.For(options);
    if (!metadata.ok()) return metadata.status();
    const auto channel = CurrentChannel();
    WireCall call(
        *metadata, options,
        method.server_streaming() ? options_.heartbeat_timeout : absl::InfiniteDuration());
    const bool started = call.Start(channel, method, request);
    const auto response = internal::NewMessage(*method.output_type());
    while (const auto bytes = call.Read()) {
      const bool readable =
          response->ParseFromArray(bytes->begin(), static_cast<int>(bytes->size()));
      if (readable && TellsOfChange(*response)) metadata_.NoteChange();
      if (readable && receive(*response)) continue;
      call.Abandon();
      if (readable) return absl::OkStatus();
      return absl::DataLossError(absl::StrCat(Gateway(), " sent an unreadable response"));
    }
    absl::Status status = call.Finish();
    if (options.cache_info != nullptr) *options.cache_info = call.cache_info();
    if (status.ok() || GetErrorInfo(status)) return status;

    // A connection that a middlebox dropped in silence looks healthy to gRPC for many minutes. And
    // a channel that could not connect fails calls at once, and redials only slowly between them.
    if (call.fell_silent() || absl::IsDeadlineExceeded(status) || absl::IsUnavailable(status)) {
      Forget(channel);
    }
    if (call.fell_silent()) return HeartbeatMissed();
    if (IsRefusal(status)) return internal::AsRefused(Unreachable("refused by ", status));
    const bool sent = started && !FoundNoConnection(status);
    const bool ended_here =
        absl::IsDeadlineExceeded(status) ||
        (absl::IsCancelled(status) && options.cancellation && options.cancellation->cancelled());
    if (!ended_here && !IsBreak(status)) return status;
    // An apply is the one stream that writes, and its checkpoints say what has happened.
    if (sent && !internal::IsRead(method) && !method.server_streaming()) {
      return internal::ClientError(
          ended_here ? status.code() : absl::StatusCode::kUnknown, kOutcomeUnknown,
          absl::StrCat(method.name(), " may or may not have happened: no answer from ", Gateway(),
                       ": ", status.message()));
    }
    if (ended_here) return status;
    // It may be passing: where /sys is not mounted, gRPC 1.51 now and then misreads a connect.
    return sent ? Unreachable("lost ", status)
                : internal::AsRefused(Unreachable("cannot reach ", status));
  }

 private:
  std::string Gateway() const { return absl::StrCat("the gateway at ", options_.address); }

  absl::Status HeartbeatMissed() const {
    return internal::ClientError(absl::StatusCode::kUnavailable, kHeartbeatMissed,
                                 absl::StrCat(Gateway(), " has been silent for ",
                                              absl::FormatDuration(options_.heartbeat_timeout)));
  }

  absl::Status Unreachable(const char* verb, const absl::Status& cause) const {
    return internal::ClientError(absl::StatusCode::kUnavailable, kGatewayUnreachable,
                                 absl::StrCat(verb, Gateway(), ": ", cause.message()));
  }

  std::shared_ptr<grpc::Channel> CurrentChannel() {
    std::lock_guard lock(mutex_);
    if (channel_ == nullptr) channel_ = OpenChannel(options_, make_channel_);
    return channel_;
  }

  // Calls that are on `channel` keep it; later ones get another.
  void Forget(const std::shared_ptr<grpc::Channel>& channel) {
    std::lock_guard lock(mutex_);
    if (channel_ == channel) channel_.reset();
  }

  const ConnectOptions options_;
  const ChannelFactory make_channel_;
  internal::CallMetadata metadata_;
  std::mutex mutex_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Transport>> MakeGrpcTransport(const ConnectOptions& options,
                                                             ChannelFactory make_channel) {
  auto metadata = internal::CheckConnectOptions(options);
  if (!metadata.ok()) return metadata.status();
  return std::make_shared<GrpcTransport>(options, *std::move(metadata), std::move(make_channel));
}

absl::StatusOr<std::shared_ptr<Transport>> MakeGrpcTransport(const ConnectOptions& options) {
  return MakeGrpcTransport(options, grpc::CreateCustomChannel);
}

}  // namespace amp::gateway
