#include "tests/benchmarks/load.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace ampgw::bench {
namespace {

constexpr double kProbeInterval = 0.001;
// gRPC cancels calls that queue for its application in their thousands.
constexpr int kStreamsOpeningAtOnce = 500;

void CheckReply(const Target& target, const Transfer& transfer, const std::string& expected) {
  if (!transfer.succeeded) throw std::runtime_error("a call failed");
  if (absl::ClippedSubstr(transfer.received, target.get ? 0 : kFrameHeaderBytes) != expected) {
    throw std::runtime_error("a reply is not the expected one");
  }
}

std::optional<std::string> TakeMessage(std::string& received) {
  if (received.size() < kFrameHeaderBytes) return std::nullopt;
  uint32_t size = 0;
  std::memcpy(&size, &received[1], sizeof size);
  size = ntohl(size);
  if (received.size() < kFrameHeaderBytes + size) return std::nullopt;
  std::string message = received.substr(kFrameHeaderBytes, size);
  received.erase(0, kFrameHeaderBytes + size);
  return message;
}

// The nth message of every stream.
struct Wave {
  void Print() const {
    const auto hex = [](std::string* out, const std::string& message) {
      absl::StrAppendFormat(out, R"("%s")", absl::BytesToHexString(message));
    };
    absl::PrintF("{\"at\": %.6f, \"messages\": [%s]}\n", Now(), absl::StrJoin(messages, ",", hex));
  }

  int arrived = 0;
  std::set<std::string> messages;
};

}  // namespace

void Saturate(const Target& target, const std::string& request, const std::string& expected,
              int in_flight, double seconds) {
  Http2Client client(target);
  std::vector<double> latencies;
  const double began = Now();
  client.on_end = [&](Transfer& transfer) {
    CheckReply(target, transfer, expected);
    const double now = Now();
    latencies.push_back(now - transfer.started_at);
    if (now < began + seconds) {
      client.Start(transfer.connection, request);
    } else {
      --in_flight;
    }
  };
  for (int i = 0; i < in_flight; ++i) client.Start(i % target.connections, request);
  while (in_flight > 0) client.Poll(-1);

  const double took = Now() - began;
  std::sort(latencies.begin(), latencies.end());
  const size_t calls = latencies.size();
  absl::PrintF(
      "{\"calls\": %d, \"seconds\": %.6f, \"median_seconds\": %.7f, \"p99_seconds\": %.7f}\n",
      calls, took, latencies[calls / 2], latencies[calls * 99 / 100]);
}

void Probe(const Target& target, const std::string& request, const std::string& expected) {
  Http2Client client(target);
  client.on_end = [&](Transfer& transfer) {
    CheckReply(target, transfer, expected);
    absl::PrintF("[%.6f, %.6f]\n", transfer.started_at, Now() - transfer.started_at);
  };
  for (double due = Now();; client.Poll(1)) {
    for (; due <= Now(); due += kProbeInterval) client.Start(0, request);
  }
}

void HoldStreams(const Target& target, const std::vector<std::string>& requests, int count) {
  Http2Client client(target);
  int opened = 0;
  const auto open_next = [&] {
    if (opened == count) return;
    client.Start(opened % target.connections, requests[opened % requests.size()]);
    ++opened;
  };
  std::map<int, Wave> waves;
  client.on_data = [&](Transfer& transfer) {
    while (std::optional<std::string> message = TakeMessage(transfer.received)) {
      if (++transfer.messages == 1) open_next();
      Wave& wave = waves[transfer.messages];
      wave.messages.insert(*std::move(message));
      if (++wave.arrived < count) continue;
      wave.Print();
      waves.erase(transfer.messages);
    }
  };
  client.on_end = [](Transfer&) { throw std::runtime_error("a stream ended"); };
  for (int i = 0; i < kStreamsOpeningAtOnce; ++i) open_next();
  while (true) client.Poll(-1);
}

}  // namespace ampgw::bench
