// One controller as one call sees it, and the three things to do with it: read, read through the
// cache, and write.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/amp/rules/names.h"
#include "server/async/wait.h"
#include "server/controller/controller.h"
#include "server/json/document.h"

namespace ampgw::amp {

using controller::Controller;
using controller::Feature;
using controller::kCatalogGroup;
using controller::kContentGroup;
using controller::Request;
using controller::Touches;

// A request whose route has `{namespace}`, `{name}` and perhaps `{revision}`.
Request DatasetRequest(absl::string_view verb, absl::string_view route, const DatasetRef& dataset);
// A request about one revision of a dataset. `rest` is empty, or such as `/deploy`.
Request RevisionRequest(absl::string_view verb, const DatasetRef& dataset,
                        absl::string_view rest = "");

// Cheap to copy.
struct Upstream {
  const std::string& name() const { return controller->name(); }
  async::Scheduler& scheduler() const { return controller->environment().scheduler; }

  // The same controller under another call.
  Upstream With(Call other) const { return {controller, std::move(other)}; }
  Upstream Fresh() const { return With(call.Fresh()); }

  // An error of ours about this controller.
  absl::Status Error(absl::StatusCode code, absl::string_view reason,
                     absl::string_view message) const;
  // UNIMPLEMENTED: this Amp cannot do `what`, such as "config maps".
  absl::Status Unsupported(absl::string_view what) const;
  // A JSON object from the caller, within this controller's depth limit.
  absl::StatusOr<json::Document> ParseDocument(absl::string_view field,
                                               absl::string_view text) const;

  std::shared_ptr<Controller> controller;
  Call call;
};

// Makes a T from a reply and the controller's name. It may run off the loop.
template <typename T>
using Decoder = std::function<T(json::Value reply, const std::string& controller)>;

// Parses `body` and runs `decode` on it, beside the loop if it is large. INTERNAL if it is not JSON
// or has the wrong shape; `request` is for that message.
Task<void> DecodeBody(Upstream upstream, const Request& request, const std::string& body,
                      std::function<void(json::Value)> decode);

template <typename T>
Task<T> Decode(Upstream upstream, Request request, Task<std::string> exchange, Decoder<T> decode) {
  const std::string body = co_await Try(std::move(exchange));
  const std::string controller = upstream.name();
  std::optional<T> value;
  co_await Try(DecodeBody(std::move(upstream), request, body,
                          [&](json::Value reply) { value.emplace(decode(reply, controller)); }));
  co_return *std::move(value);
}

template <typename T>
Task<T> Read(const Upstream& upstream, const Request& request, Decoder<T> decode) {
  return Decode<T>(upstream, request, upstream.controller->Read(upstream.call, request),
                   std::move(decode));
}

template <typename T>
Task<T> Write(const Upstream& upstream, const Request& request, Touches touches,
              Decoder<T> decode) {
  return Decode<T>(upstream, request,
                   upstream.controller->Write(upstream.call, request, std::move(touches)),
                   std::move(decode));
}

// A write whose reply holds nothing.
Task<void> Write(Upstream upstream, Request request, Touches touches = {});

// Learns from the outcome of a request whether its route exists, and returns true if it does not.
bool RouteIsMissing(const Upstream& upstream, Feature feature, const absl::Status& outcome);
bool Lacks(const Upstream& upstream, Feature feature);

// A value that the cache and its readers share.
template <typename T>
using Shared = std::shared_ptr<const T>;

// A response beside its bytes, so that a hit is sent without being serialised again.
template <typename Message>
struct Frozen {
  explicit Frozen(Message response)
      : message(std::move(response)), bytes(call::Serialize(message)) {}
  size_t SpaceUsedLong() const { return message.SpaceUsedLong() + bytes->size(); }

  Message message;
  call::Bytes bytes;
};

template <typename T>
Task<cache::Item> AsCacheItem(Upstream upstream, Task<T> fetch) {
  auto value = std::make_shared<const T>(co_await Try(std::move(fetch)));
  size_t bytes = 0;
  const auto measure = [&] { bytes = value->SpaceUsedLong(); };
  if (upstream.call.report->had_large_reply) {
    co_await Try(async::RunOffLoop(upstream.scheduler(), measure));
  } else {
    measure();
  }
  co_return cache::Item{std::move(value), bytes};
}

// `fetch(Upstream)` through the cache. T has SpaceUsedLong(). The fetch must not use mutable cached
// reads itself: their ages would add up.
template <typename T, typename Fetch>
Task<Shared<T>> Cached(Upstream upstream, std::string group, std::string item, Fetch fetch) {
  Controller& controller = *upstream.controller;
  // Its name, and so its keys, may now be another installation's.
  if (controller.retired().cancelled()) co_return controller.retired().status();
  const std::string credential = controller.CredentialKey(upstream.call);
  const cache::Lifetime lifetime =
      group == kContentGroup ? cache::Lifetime::kImmutable : cache::Lifetime::kMutable;
  co_return std::static_pointer_cast<const T>(co_await Try(controller.environment().cache.Get(
      upstream.call, {controller.name(), credential, group, item}, lifetime,
      [&upstream, &fetch](Call own) {
        const Upstream fetching = upstream.With(std::move(own));
        return AsCacheItem<T>(fetching, fetch(fetching));
      })));
}

// How many requests one call makes to one controller at a time, where it needs many.
inline constexpr size_t kRequestsPerCall = 8;

}  // namespace ampgw::amp
