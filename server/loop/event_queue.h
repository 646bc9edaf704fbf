#pragma once

#include "absl/time/time.h"

namespace ampgw::loop {

// What an event is delivered to.
class Tag {
 public:
  virtual void Complete(bool ok) = 0;

 protected:
  ~Tag() = default;
};

// What the loop sleeps on. In the gateway it is gRPC's completion queue.
class EventQueue {
 public:
  virtual ~EventQueue() = default;
  // Delivers one event, if one comes within `patience`, and says whether it did.
  virtual bool TakeEvent(absl::Duration patience) = 0;
  // Adds an event for `tag`. Any thread may call it, but not again before that event is delivered.
  virtual void Wake(Tag& tag) = 0;
};

}  // namespace ampgw::loop
