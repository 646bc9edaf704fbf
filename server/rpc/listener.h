// The open port: gRPC's server and its completion queues.
#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/rpc/options.h"

namespace grpc {
class AsyncGenericService;
class CompletionQueue;
class Server;
class ServerCompletionQueue;
}  // namespace grpc

namespace ampgw::rpc {

class StreamService;

// It must outlive the Loop on its queue.
class Listener {
 public:
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const ListenerOptions& options);
  ~Listener();

  // The options, with the ports that were bound.
  const ListenerOptions& bound() const { return bound_; }
  grpc::ServerCompletionQueue& queue() { return *queue_; }
  grpc::AsyncGenericService& service() { return *service_; }
  // For long-lived calls: see stream_queues.h.
  StreamService& stream_service() { return *stream_service_; }
  const auto& stream_queues() { return stream_queues_; }

  // Closes the port and asks clients to go elsewhere; calls under way go on. `closed` runs on
  // another thread once the last connection has gone. Call it once.
  void Close(std::function<void()> closed);
  // After Close: cuts the connections that remain.
  void Disconnect();

 private:
  explicit Listener(ListenerOptions options);

  ListenerOptions bound_;
  std::unique_ptr<grpc::AsyncGenericService> service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<StreamService> stream_service_;
  std::vector<std::unique_ptr<grpc::CompletionQueue>> stream_queues_;
  std::unique_ptr<grpc::Server> server_;
  // gRPC's Shutdown blocks.
  std::thread closer_;
};

}  // namespace ampgw::rpc
