#include "tests/benchmarks/http2_client.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <stdexcept>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace ampgw::bench {
namespace {

// So that flow control never holds a server back.
constexpr int kWindowBytes = 1 << 30;

void Require(bool holds, const char* failure) {
  if (!holds) throw std::runtime_error(failure);
}

std::string_view Text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

nghttp2_nv Header(std::string_view name, std::string_view value) {
  return {reinterpret_cast<uint8_t*>(const_cast<char*>(name.data())),
          reinterpret_cast<uint8_t*>(const_cast<char*>(value.data())), name.size(), value.size(),
          NGHTTP2_NV_FLAG_NONE};
}

std::string Framed(const std::string& message) {
  const uint32_t size = htonl(message.size());
  return '\0' + std::string(reinterpret_cast<const char*>(&size), sizeof size) + message;
}

}  // namespace

double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Http2Client::Connection {
 public:
  explicit Connection(Http2Client& client)
      : client_(client), socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{AF_INET, htons(client.target_.port), {htonl(INADDR_LOOPBACK)}, {}};
    Require(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
            "cannot connect");
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    epoll_event event{.events = EPOLLIN, .data = {.ptr = this}};
    epoll_ctl(client.sockets_, EPOLL_CTL_ADD, socket_, &event);

    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);
    nghttp2_session_client_new(&session_, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowBytes};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &window, 1);
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kWindowBytes);
  }

  ~Connection() {
    nghttp2_session_del(session_);
    close(socket_);
  }

  void Start(Transfer transfer) {
    const Target& target = client_.target_;
    const nghttp2_nv headers[] = {Header(":method", target.get ? "GET" : "POST"),
                                  Header(":scheme", "http"),
                                  Header(":authority", "localhost"),
                                  Header(":path", target.path),
                                  Header("content-type", "application/grpc"),
                                  Header("te", "trailers"),
                                  Header("authorization", target.authorization)};
    const size_t count = target.get ? 4 : target.authorization.empty() ? 6 : 7;
    const nghttp2_data_provider body{.source = {}, .read_callback = ReadRequest};
    const int id = nghttp2_submit_request(session_, nullptr, headers, count,
                                          target.get ? nullptr : &body, nullptr);
    Require(id > 0, "the connection takes no more requests");
    transfers_.emplace(id, std::move(transfer));
  }

  void Flush() {
    std::string pending;
    const uint8_t* data = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_, &data)) > 0;) {
      pending += Text(data, size);
    }
    if (pending.empty()) return;
    Require(send(socket_, pending.data(), pending.size(), MSG_NOSIGNAL) == std::ssize(pending),
            "the server closed the connection");
  }

  void Receive() {
    static std::array<uint8_t, 1 << 18> buffer;
    const ssize_t size = recv(socket_, buffer.data(), buffer.size(), 0);
    Require(size > 0, "the server closed the connection");
    Require(nghttp2_session_mem_recv(session_, buffer.data(), size) == size, "not HTTP/2");
    Flush();
  }

 private:
  static Connection& Self(void* self) { return *static_cast<Connection*>(self); }

  static ssize_t ReadRequest(nghttp2_session*, int id, uint8_t* buffer, size_t room,
                             uint32_t* flags, nghttp2_data_source*, void* self) {
    std::string& request = Self(self).transfers_.at(id).request;
    const size_t size = request.copy(reinterpret_cast<char*>(buffer), room);
    if (request.erase(0, size).empty()) {
      *flags = NGHTTP2_DATA_FLAG_EOF |
               (Self(self).client_.target_.keep_open ? NGHTTP2_DATA_FLAG_NO_END_STREAM : 0);
    }
    return static_cast<ssize_t>(size);
  }

  static int OnHeader(nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name,
                      size_t name_size, const uint8_t* value, size_t value_size, uint8_t,
                      void* self) {
    const bool get = Self(self).client_.target_.get;
    if (Text(name, name_size) == (get ? ":status" : "grpc-status")) {
      Self(self).transfers_.at(frame->hd.stream_id).succeeded =
          Text(value, value_size) == (get ? "200" : "0");
    }
    return 0;
  }

  static int OnData(nghttp2_session*, uint8_t, int id, const uint8_t* data, size_t size,
                    void* self) {
    Transfer& transfer = Self(self).transfers_.at(id);
    transfer.received += Text(data, size);
    Self(self).client_.on_data(transfer);
    return 0;
  }

  static int OnClose(nghttp2_session*, int id, uint32_t error, void* self) {
    const auto ended = Self(self).transfers_.extract(id);
    ended.mapped().succeeded &= error == NGHTTP2_NO_ERROR;
    Self(self).client_.on_end(ended.mapped());
    return 0;
  }

  Http2Client& client_;
  const int socket_;
  nghttp2_session* session_ = nullptr;
  std::unordered_map<int, Transfer> transfers_;
};

Http2Client::Http2Client(Target target) : target_(std::move(target)), sockets_(epoll_create1(0)) {
  for (int i = 0; i < target_.connections; ++i) {
    connections_.push_back(std::make_unique<Connection>(*this));
  }
}

Http2Client::~Http2Client() { close(sockets_); }

void Http2Client::Start(int connection, const std::string& message) {
  connections_[connection]->Start(
      {.connection = connection, .request = Framed(message), .started_at = Now()});
  unflushed_.push_back(connections_[connection].get());
}

void Http2Client::Poll(int timeout_ms) {
  for (Connection* connection : std::exchange(unflushed_, {})) connection->Flush();
  std::array<epoll_event, 256> ready;
  const int count = epoll_wait(sockets_, ready.data(), ready.size(), timeout_ms);
  for (int i = 0; i < count; ++i) static_cast<Connection*>(ready[i].data.ptr)->Receive();
}

}  // namespace ampgw::bench
