#include "server/trace/tracer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/ascii.h"

namespace ampgw::trace {
namespace {

constexpr size_t kMaxTextBytes = 512;
constexpr size_t kMaxLinks = 32;
// The flags that W3C defines: sampled, and random.
constexpr uint8_t kKnownFlags = 3;

// The fields of OTLP's Span. A Link has the same first two.
enum SpanField {
  kTraceId = 1,
  kSpanId = 2,
  kTraceState = 3,
  kParentSpanId = 4,
  kName = 5,
  kKind = 6,
  kStartTime = 7,
  kEndTime = 8,
  kAttributes = 9,
  kLinks = 13,
  kStatus = 15,
};
// Of AnyValue.
enum ValueField { kString = 1, kInt = 3, kDouble = 4 };

std::string BigEndian(uint64_t id) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(id >> shift);
  return bytes;
}

Fields IdsOf(const call::SpanContext& context) {
  return Fields()
      .Bytes(kTraceId, BigEndian(context.trace_high) + BigEndian(context.trace_low))
      .Bytes(kSpanId, BigEndian(context.span));
}

}  // namespace

Span::Span(Tracer& tracer, SpanKind kind, absl::string_view name, const call::SpanContext& parent,
           std::string tracestate)
    : tracer_(tracer),
      context_{parent.trace_high, parent.trace_low, tracer.NewId(),
               static_cast<uint8_t>(parent.flags & kKnownFlags)},
      tracestate_(std::move(tracestate)),
      started_at_(tracer.scheduler_.Now()),
      wall_start_(tracer.scheduler_.WallTime()),
      fields_(IdsOf(context_)) {
  if (!tracestate_.empty()) fields_.Bytes(kTraceState, tracestate_);
  if (parent.span != 0) fields_.Bytes(kParentSpanId, BigEndian(parent.span));
  fields_.Bytes(kName, name).Varint(kKind, static_cast<int>(kind));
}

std::shared_ptr<Span> Span::StartChild(SpanKind kind, absl::string_view name) const {
  return std::make_shared<Span>(tracer_, kind, name, context_, tracestate_);
}

void Span::Set(absl::string_view key, absl::string_view text) {
  std::string shown(text.substr(0, kMaxTextBytes));
  std::replace_if(
      shown.begin(), shown.end(), [](char c) { return !absl::ascii_isprint(c); }, '?');
  fields_.Attribute(kAttributes, key, Fields().Bytes(kString, shown));
}

void Span::Set(absl::string_view key, int64_t number) {
  fields_.Attribute(kAttributes, key, Fields().Varint(kInt, number));
}

void Span::AddQueueTime(absl::Duration waited) {
  queued_ = queued_.value_or(absl::ZeroDuration()) + waited;
}

void Span::LinkTo(const Span& other) {
  if (&other == this || links_.size() == kMaxLinks ||
      std::find(links_.begin(), links_.end(), other.context_) != links_.end()) {
    return;
  }
  links_.push_back(other.context_);
}

void Span::Fail(absl::string_view type) {
  constexpr int kCodeField = 3;
  constexpr int kError = 2;
  Set("error.type", type);
  fields_.Message(kStatus, Fields().Varint(kCodeField, kError));
}

void Span::End() {
  if (queued_.has_value()) {
    const auto seconds = std::bit_cast<uint64_t>(absl::ToDoubleSeconds(*queued_));
    fields_.Attribute(kAttributes, "ampgw.queue_seconds", Fields().Fixed64(kDouble, seconds));
  }
  for (const call::SpanContext& link : links_) fields_.Message(kLinks, IdsOf(link));
  const absl::Time end = wall_start_ + (tracer_.scheduler_.Now() - started_at_);
  fields_.Fixed64(kStartTime, absl::ToUnixNanos(wall_start_))
      .Fixed64(kEndTime, absl::ToUnixNanos(end));
  tracer_.exporter_.Add(ListedSpan(std::exchange(fields_, {})));
}

Tracer::Tracer(async::Scheduler& scheduler, http::Transport& transport, telemetry::Metrics& metrics,
               const Options& options)
    : scheduler_(scheduler), exporter_(scheduler, transport, metrics) {
  std::random_device device;
  std::seed_seq seed = {device(), device(), device(), device()};
  random_.seed(seed);
  exporter_.Reconfigure(options);
}

std::shared_ptr<Span> Tracer::StartServerSpan(absl::string_view name,
                                              const call::TraceHeaders& headers) {
  std::optional<call::SpanContext> parent = call::ParseTraceparent(headers.traceparent);
  if (!parent && std::bernoulli_distribution(exporter_.options().sample_ratio)(random_)) {
    parent = {.trace_high = NewId(), .trace_low = NewId(), .flags = call::SpanContext::kSampled};
  }
  if (!parent || !parent->sampled()) return nullptr;
  return std::make_shared<Span>(*this, SpanKind::kServer, name, *parent, headers.tracestate);
}

uint64_t Tracer::NewId() { return std::max<uint64_t>(1, random_()); }

}  // namespace ampgw::trace
