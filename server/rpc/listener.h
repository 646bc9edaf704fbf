// The open port: gRPC's server and its completion queues.
#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "server/loop/event_queue.h"
#include "server/rpc/acceptor.h"
#include "server/rpc/options.h"

namespace grpc {
class Alarm;
class AsyncGenericService;
class CompletionQueue;
class Server;
class ServerCompletionQueue;
}  // namespace grpc

namespace ampgw::rpc {

class StreamService;

// Delivers one event of `queue`, whose tags are all loop::Tags, if one comes within `patience`.
bool TakeEventFrom(grpc::CompletionQueue& queue, absl::Duration patience);

// As an EventQueue it is the main completion queue. It must outlive the loop.
class Listener final : public loop::EventQueue {
 public:
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const ListenerOptions& options);
  ~Listener() override;

  bool TakeEvent(absl::Duration patience) override;
  void Wake(loop::Tag& tag) override;

  // The options, with the ports that were bound.
  const ListenerOptions& bound() const { return bound_; }
  grpc::ServerCompletionQueue& queue() { return *queue_; }
  grpc::AsyncGenericService& service() { return *service_; }
  // For long-lived calls: see stream_queues.h.
  StreamService& stream_service() { return *stream_service_; }
  const auto& stream_queues() { return stream_queues_; }
  // What the compressed requests under way have inflated to, which gRPC's quota does not see.
  size_t& inflated_bytes() { return inflated_bytes_; }

  // Until this, connections wait in the kernel.
  void Start(Acceptor::Observer observer) { acceptor_.Start(std::move(observer)); }
  // Closes the port and asks clients to go elsewhere. Calls that still arrive are handed over.
  void Close();
  // After Close: cuts the connections that remain, whose calls end UNAVAILABLE. `stopped` runs on
  // another thread once gRPC has let go of them all. Call it once.
  void Disconnect(std::function<void()> stopped);

 private:
  explicit Listener(ListenerOptions options);

  ListenerOptions bound_;
  size_t inflated_bytes_ = 0;
  std::unique_ptr<grpc::AsyncGenericService> service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Alarm> alarm_;
  std::unique_ptr<StreamService> stream_service_;
  std::vector<std::unique_ptr<grpc::CompletionQueue>> stream_queues_;
  std::unique_ptr<grpc::Server> server_;
  Acceptor acceptor_;
  // gRPC's Shutdown blocks.
  std::thread closer_;
};

}  // namespace ampgw::rpc
