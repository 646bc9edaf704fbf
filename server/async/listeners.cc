#include "server/async/listeners.h"

#include <utility>

namespace ampgw::async {

void internal::Link::Leave() {
  previous->next = next;
  next->previous = previous;
  previous = next = this;
}

void internal::Link::JoinBefore(Link& other) {
  Leave();
  previous = other.previous;
  next = &other;
  previous->next = this;
  other.previous = this;
}

Subscription Listeners::Add(std::function<void()> callback) {
  auto link = std::make_unique<internal::Link>();
  link->callback = std::move(callback);
  link->JoinBefore(head_);
  return link;
}

void Listeners::Notify() {
  // Two markers in the list itself keep the place and the end, whatever the callbacks remove.
  internal::Link cursor;
  internal::Link end;
  end.JoinBefore(head_);
  cursor.JoinBefore(*head_.next);
  while (cursor.next != &end) {
    internal::Link& link = *cursor.next;
    cursor.JoinBefore(*link.next);
    // A copy, since the callback may destroy its own subscription.
    if (const std::function<void()> callback = link.callback) callback();
  }
}

}  // namespace ampgw::async
