#include "server/trace/exporter.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/telemetry/log.h"
#include "server/trace/otlp.h"

namespace ampgw::trace {
namespace {

// No controller can have this name.
constexpr char kPool[] = "(collector)";
constexpr size_t kBatchBytes = size_t{256} << 10;
constexpr absl::Duration kBatchDelay = absl::Seconds(1);
constexpr int kMaxAttempts = 3;
constexpr int kLongestPauseSeconds = 30;

// As the OTLP specification has it.
bool MayRetry(const http::Reply& reply) {
  if (reply.outcome == http::Reply::Outcome::kTooLarge) return false;
  return reply.outcome != http::Reply::Outcome::kAnswered || reply.status == 429 ||
         (reply.status >= 502 && reply.status <= 504);
}

}  // namespace

void Exporter::Reconfigure(Options options) {
  options_ = std::move(options);
  if (!options_.url.empty()) return;
  transfer_ = nullptr;
  next_send_ = {};
  while (!batches_.empty()) RemoveFirst(0);
}

void Exporter::Add(const std::string& span) {
  if (options_.url.empty()) return;
  if (bytes_ + span.size() > options_.max_buffer_bytes) {
    return metrics_.SpansDropped("buffer_full", 1);
  }
  const bool new_batch = batches_.empty() || batches_.back().attempts > 0 ||
                         batches_.back().spans.size() >= kBatchBytes;
  if (new_batch) batches_.emplace_back();
  batches_.back().spans += span;
  ++batches_.back().count;
  bytes_ += span.size();
  if (new_batch && batches_.front().attempts == 0) Plan();
}

void Exporter::Flush() {
  flushing_ = true;
  if (!batches_.empty() && transfer_ == nullptr) Plan();
}

void Exporter::Plan() {
  const bool at_once = flushing_ || batches_.size() > 1;
  next_send_ = scheduler_.After(at_once ? absl::ZeroDuration() : kBatchDelay, [this] { Send(); });
}

void Exporter::Send() {
  Batch& batch = batches_.front();
  ++batch.attempts;
  http::Request request;
  request.method = "POST";
  request.url = options_.url;
  request.headers.assign(options_.headers.begin(), options_.headers.end());
  request.headers.emplace_back("Content-Type", "application/x-protobuf");
  request.body = ExportRequest(options_.resource, batch.spans);
  request.pool = kPool;
  request.connect_timeout = absl::Seconds(3);
  request.timeout = absl::Seconds(10);
  request.max_reply_bytes = size_t{64} << 10;
  request.ca_file = options_.ca_file;
  transfer_ =
      transport_.Start(std::move(request), [this](const http::Reply& reply) { Sent(reply); });
}

void Exporter::Sent(const http::Reply& reply) {
  const std::unique_ptr<http::Transfer> finished = std::move(transfer_);
  if (failing_ == reply.succeeded()) {
    failing_ = !failing_;
    if (failing_) {
      telemetry::Log(
          telemetry::Level::kWarning, "the collector does not take spans",
          {{"cause", reply.status == 0 ? reply.failure : absl::StrCat("HTTP ", reply.status)}});
    } else {
      telemetry::Log(telemetry::Level::kInfo, "the collector takes spans again");
    }
  }
  const Batch& batch = batches_.front();
  if (failing_) transport_.EmptyPool(kPool);
  if (failing_ && MayRetry(reply) && batch.attempts < kMaxAttempts && !flushing_) {
    int seconds = 0;
    if (!absl::SimpleAtoi(reply.retry_after, &seconds)) seconds = 0;
    const absl::Duration pause =
        absl::Seconds(std::clamp(seconds, 1 << batch.attempts, kLongestPauseSeconds));
    next_send_ = scheduler_.After(pause, [this] { Send(); });
    return;
  }
  RemoveFirst(failing_ ? 0 : batch.count - std::min(batch.count, RejectedSpans(reply.body)));
  if (!batches_.empty()) Plan();
}

void Exporter::RemoveFirst(size_t exported) {
  metrics_.SpansExported(exported);
  metrics_.SpansDropped("export_failed", batches_.front().count - exported);
  bytes_ -= batches_.front().spans.size();
  batches_.pop_front();
}

}  // namespace ampgw::trace
