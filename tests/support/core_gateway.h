// The gateway's real core, called in process as the `rpc` module would call it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/services/gateway.h"
#include "server/services/pipeline.h"
#include "tests/support/fake_network.h"
#include "tests/support/fake_scheduler.h"

namespace ampgw::test {

struct CallOptions {
  absl::Duration timeout = absl::InfiniteDuration();
  bool no_cache = false;
  call::Caller caller = {"test", call::Role::kAdmin, std::nullopt};
  absl::flat_hash_map<std::string, std::string> amp_tokens = {};
  std::string request_id = {};
  call::TraceHeaders trace_headers = {};
  absl::Duration max_age = absl::InfiniteDuration();
};

// A call that has started, unary or streaming. It moves as the scheduler runs.
class RawCall final : private services::Exchange {
 public:
  RawCall(async::Scheduler& scheduler, Call call) : call_(std::move(call)), resumed_(scheduler) {}

  bool done() const { return status_.has_value(); }
  // Throws unless done.
  const absl::Status& status() const { return status_.value(); }
  const call::Report& report() const { return *call_.report; }
  // Each response so far, serialised.
  const std::vector<std::string>& bytes() const { return bytes_; }

  void Cancel(const absl::Status& why = absl::CancelledError("the test cancelled the call"));
  // A paused reader is handed one more response, and takes no other until it resumes.
  void Pause() { paused_ = true; }
  void Resume();

  // Runs after each response is added, and when the call ends.
  std::function<void()> on_change;

 private:
  friend class CoreGateway;

  Call& call() override { return call_; }
  auth::Credentials credentials() const override;
  std::string peer() const override { return "test"; }
  std::optional<call::TraceHeaders> trace_headers() const override {
    return call_.origin->trace_headers;
  }
  absl::Status ReadMetadata() override { return absl::OkStatus(); }
  Task<std::optional<std::string>> Read() override { co_return std::move(request_); }
  Task<void> Write(call::Wire wire) override;
  Task<void> Finish(absl::Status status, std::optional<call::Wire> last) override;
  void End(const absl::Status& why) override { Cancel(why); }
  void Record(const call::Wire& wire);

  Call call_;
  std::string request_;
  async::Timer deadline_;
  std::vector<std::string> bytes_;
  std::optional<absl::Status> status_;
  bool paused_ = false;
  async::Signal resumed_;
};

// A RawCall whose responses have a type. Copies share the call.
template <typename Response>
class Pending {
 public:
  explicit Pending(std::shared_ptr<RawCall> call) : call_(std::move(call)) {}

  RawCall* operator->() const { return call_.get(); }
  size_t size() const { return call_->bytes().size(); }
  Response at(size_t index) const {
    Response response;
    if (!response.ParseFromString(call_->bytes().at(index)))
      throw std::runtime_error("bad response");
    return response;
  }
  Response last() const { return at(size() - 1); }
  std::vector<Response> responses() const {
    std::vector<Response> all;
    for (size_t index = 0; index < size(); ++index) all.push_back(at(index));
    return all;
  }
  // Of a unary call that is done.
  absl::StatusOr<Response> result() const {
    if (!call_->status().ok()) return call_->status();
    return last();
  }

 private:
  std::shared_ptr<RawCall> call_;
};

// Options for a controller `name` at `http://<name>`.
controller::ControllerOptions ControllerAt(const std::string& name);

// One gateway process. Several may share a scheduler and a network, as replicas do. Destroying it
// ends its calls UNAVAILABLE, and runs the clock until its writes have ended.
class CoreGateway {
 public:
  CoreGateway(FakeScheduler& scheduler, http::Transport& network, const services::Options& options);
  ~CoreGateway();

  // Starts the RPC that takes this request.
  std::shared_ptr<RawCall> StartRaw(const google::protobuf::Message& request,
                                    const CallOptions& options = {});
  template <typename Response>
  Pending<Response> Start(const google::protobuf::Message& request,
                          const CallOptions& options = {}) {
    return Pending<Response>(StartRaw(request, options));
  }

  // Runs the clock until the call is done, and throws if it takes ten minutes.
  void Finish(const RawCall& call);
  template <typename Response>
  absl::StatusOr<Response> Run(const google::protobuf::Message& request,
                               const CallOptions& options = {}) {
    const Pending<Response> pending = Start<Response>(request, options);
    Finish(*pending.operator->());
    return pending.result();
  }

  // For calling a module directly.
  Call NewCall(const CallOptions& options = {}) const;
  services::Gateway& core() { return core_; }
  const telemetry::Metrics& metrics() const { return metrics_; }

 private:
  FakeScheduler& scheduler_;
  telemetry::Metrics metrics_;
  services::Gateway core_;
  services::Pipeline pipeline_{core_, metrics_, {}};
  // By the order in which they started.
  std::map<uint64_t, std::shared_ptr<RawCall>> running_;
  uint64_t calls_started_ = 0;
};

}  // namespace ampgw::test
