#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>

#include "absl/strings/str_cat.h"
#include "amp/gateway/grpc_channel.h"
#include "amp/gateway/test_gateway.h"
#include "grpcpp/create_channel.h"
#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

// Otherwise a watch comes back many seconds after its gateway does.
TEST(GrpcTransport, DialsAgainOnTheCallAfterARefusal) {
  const int port = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(port, reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(port, reinterpret_cast<sockaddr*>(&address), &size), 0);
  const Client client =
      Client::Connect({.address = absl::StrCat("127.0.0.1:", ntohs(address.sin_port))}).value();
  EXPECT_EQ(amp::gateway::Reason(client.Call(v1::GetJobRequest(), {.read_attempts = 1}).status()),
            "GATEWAY_UNREACHABLE");

  ASSERT_EQ(listen(port, 1), 0);
  amp::gateway::Cancellation cancellation;
  const auto cancel_once_dialled = std::async(std::launch::async, [&] {
    pollfd dialled{port, POLLIN, 0};
    EXPECT_EQ(poll(&dialled, 1, 20'000), 1);
    cancellation.Cancel();
  });
  EXPECT_EQ(client.Call(v1::GetJobRequest(), {.cancellation = &cancellation}).status().code(),
            absl::StatusCode::kCancelled);
  cancel_once_dialled.wait();
  close(port);
}

TEST(GrpcTransport, AWriteThatIsOverBeforeItStartsHasAKnownOutcome) {
  setenv("AMPGW_BIN_DIR", AMPGW_BIN_DIR, /*replace=*/0);
  const auto gateway = amp::gateway::TestGateway::Start().value();
  const auto request = Parse<v1::StopJobRequest>("job { id: 999 }");
  amp::gateway::Cancellation cancellation;
  cancellation.Cancel();
  ASSERT_TRUE(absl::IsNotFound(gateway.client.Call(request).status()));
  const absl::Status status =
      gateway.client.Call(request, {.cancellation = &cancellation}).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kCancelled);
  EXPECT_EQ(amp::gateway::Reason(status), "");
}

TEST(GrpcTransport, TakesItsChannelFromTheUser) {
  setenv("AMPGW_BIN_DIR", AMPGW_BIN_DIR, /*replace=*/0);
  const auto gateway = amp::gateway::TestGateway::Start().value();
  const auto make_channel = [](const std::string& target, const auto& credentials,
                               grpc::ChannelArguments arguments) {
    arguments.SetMaxSendMessageSize(8);
    return grpc::CreateCustomChannel(target, credentials, arguments);
  };
  const Client limited(
      amp::gateway::MakeGrpcTransport({.address = gateway.address}, make_channel).value());
  const auto request = Parse<v1::GetDatasetRequest>("dataset: 'acme/nothing'");
  EXPECT_TRUE(absl::IsNotFound(gateway.client.Call(request).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(limited.Call(request).status()));
}

TEST(TestGateway, SaysWhyAProgramDidNotStart) {
  setenv("AMPGW_BIN_DIR", AMPGW_BIN_DIR, /*replace=*/0);
  const auto gateway = amp::gateway::TestGateway::Start({.gateway_flags = {"--no-such-flag"}});
  EXPECT_THAT(gateway.status().ToString(), HasSubstr("--no-such-flag"));
}

}  // namespace
}  // namespace ampgw::cli
