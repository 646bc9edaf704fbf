// A list of callbacks that leave when their handle is destroyed.
#pragma once

#include <functional>
#include <memory>

namespace ampgw::async {
namespace internal {

// A node of a circular list. It takes itself out when destroyed.
struct Link {
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { Leave(); }

  void Leave();
  void JoinBefore(Link& other);

  Link* previous = this;
  Link* next = this;
  std::function<void()> callback;
};

}  // namespace internal

// Keeps one callback in its list. It may outlive the list.
using Subscription = std::unique_ptr<internal::Link>;

class Listeners {
 public:
  [[nodiscard]] Subscription Add(std::function<void()> callback);

  // Calls, oldest first, the callbacks that are in the list now. A callback may add and remove
  // subscriptions, but must not destroy the list.
  void Notify();

 private:
  internal::Link head_;
};

}  // namespace ampgw::async
