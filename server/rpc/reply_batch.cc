#include "server/rpc/reply_batch.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace ampgw::rpc {
namespace {

thread_local bool batching = false;
thread_local std::vector<int> sockets_to_flush;

}  // namespace

BatchReplies::BatchReplies() { batching = true; }

BatchReplies::~BatchReplies() { batching = false; }

void FlushReplies() {
  // Setting this pushes what is pending, and each of our connections has it already.
  const int on = 1;
  for (const int socket : sockets_to_flush) {
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  sockets_to_flush.clear();
}

extern "C" ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  if (batching) {
    flags |= MSG_MORE;
    std::vector<int>& sockets = sockets_to_flush;
    if (std::find(sockets.begin(), sockets.end(), socket) == sockets.end())
      sockets.push_back(socket);
  }
  return syscall(SYS_sendmsg, socket, message, flags);
}

}  // namespace ampgw::rpc
