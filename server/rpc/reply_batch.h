// Sending the replies of one turn of the loop in fewer packets.
//
// gRPC makes one `sendmsg` for each reply, and the kernel's work for that packet is nearly half the
// cost of a cached call. gRPC has no option to join them, so this file stands in for libc's
// `sendmsg` and adds MSG_MORE. The kernel then keeps the bytes until they are flushed, fill a
// packet, or are 200 ms old.
#pragma once

namespace ampgw::rpc {

// While this lives, what gRPC sends from this thread may wait for FlushReplies.
class BatchReplies {
 public:
  BatchReplies();
  BatchReplies(const BatchReplies&) = delete;
  ~BatchReplies();
};

// Sends all that waits. Call it on the same thread, before that sleeps.
void FlushReplies();

}  // namespace ampgw::rpc
