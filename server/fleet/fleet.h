// The configured controllers, and which of them a call may mean.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::fleet {

// A named controller that the caller may not use is PERMISSION_DENIED, and an unknown one
// INVALID_ARGUMENT.
class Fleet {
 public:
  explicit Fleet(controller::Environment environment) : environment_(environment) {}

  // Names are distinct, and no two controllers own a namespace. A controller keeps its identity,
  // and so its streams, if it keeps its name, one of its URLs and whether it forwards tokens.
  // Otherwise it is retired.
  void Configure(const std::vector<controller::ControllerOptions>& controllers);
  // Runs after each Configure.
  [[nodiscard]] async::Subscription OnChange(std::function<void()> callback);

  // The named controller, or the only one.
  absl::StatusOr<amp::Upstream> One(const Call& call, absl::string_view name) const;
  // The controller of a job, whose id it checks.
  absl::StatusOr<amp::Upstream> OfJob(const Call& call, const v1::JobRef& job) const;
  // The named controller, or all that the caller may use, by name.
  absl::StatusOr<std::vector<amp::Upstream>> Some(const Call& call, absl::string_view name) const;
  // Some, for a request's list of `controllers`.
  absl::StatusOr<std::vector<amp::Upstream>> Listed(
      const Call& call, const google::protobuf::RepeatedPtrField<std::string>& names) const;
  // The named controller, the only one, or the one that owns the namespace. It never guesses, so
  // this is how writes are routed; routing.h goes further for reads.
  absl::StatusOr<amp::Upstream> Owner(const Call& call, absl::string_view name,
                                      absl::string_view ns) const;
  // Whether Owner can do without a name.
  bool HasOwner(absl::string_view ns) const;

  async::Scheduler& scheduler() const { return environment_.scheduler; }

 private:
  // For messages: the controllers that the caller may use.
  std::string NamesFor(const Call& call) const;

  controller::Environment environment_;
  std::map<std::string, std::shared_ptr<controller::Controller>, std::less<>> controllers_;
  // Each namespace's controller.
  std::map<std::string, std::string, std::less<>> owners_;
  async::Listeners on_change_;
};

}  // namespace ampgw::fleet
