#include "tests/edge/scripted_server.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <utility>

namespace ampgw::test {
namespace {

bool IsWholeRequest(const std::string& text) {
  const std::string length_header = "Content-Length: ";
  const size_t head = text.find("\r\n\r\n");
  if (head == std::string::npos) return false;
  const size_t length = text.find(length_header);
  return length > head ||
         text.size() >= head + 4 + std::stoul(text.substr(length + length_header.size(), 20));
}

}  // namespace

ScriptedServer::ScriptedServer(Script script)
    : script_(std::move(script)), listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 128) != 0) std::abort();
  getsockname(listener_.get(), generic, &size);
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread([this] { Accept(); });
}

ScriptedServer::~ScriptedServer() {
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (auto& [connection, thread] : conversations_) {
    shutdown(connection, SHUT_RDWR);
    thread.join();
    close(connection);
  }
}

ScriptedServer::Answer ScriptedServer::Ok(const std::string& body) {
  return {"HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body};
}

std::vector<std::string> ScriptedServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void ScriptedServer::Accept() {
  for (int connection; (connection = accept(listener_.get(), nullptr, nullptr)) >= 0;) {
    ++opened_;
    conversations_.emplace_back(connection, [this, connection] { Converse(connection); });
  }
}

void ScriptedServer::Converse(int connection) {
  std::string request;
  std::array<char, 65536> block;
  for (ssize_t size; (size = recv(connection, block.data(), block.size(), 0)) > 0;) {
    if (!IsWholeRequest(request.append(block.data(), size))) continue;
    {
      const std::lock_guard lock(mutex_);
      requests_.push_back(request);
    }
    const Answer answer = script_(std::exchange(request, ""));
    send(connection, answer.bytes.data(), answer.bytes.size(), MSG_NOSIGNAL);
    if (answer.close) break;
  }
  shutdown(connection, SHUT_RDWR);
  ++closed_;
}

}  // namespace ampgw::test
