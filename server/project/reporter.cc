#include "server/project/reporter.h"

#include <utility>

namespace ampgw::project {

void Reporter::Set(v1::ProjectStep& step, v1::ProjectStepState state) {
  step.set_state(state);
  steps_.push_back(step);
  changed_.Notify();
}

void Reporter::Report(v1::ProjectProgress progress) {
  const std::string dataset = progress.dataset();
  progress_[dataset] = std::move(progress);
  changed_.Notify();
}

void Reporter::Report(v1::ProjectJobFailure failure) {
  failures_.push_back(std::move(failure));
  changed_.Notify();
}

void Reporter::Close() {
  closed_ = true;
  changed_.Notify();
}

v1::ApplyProjectResponse Reporter::TakeBatch() {
  v1::ApplyProjectResponse batch;
  size_t bytes = 0;
  for (; !failures_.empty() && bytes < call::kMaxBatchBytes; failures_.pop_front()) {
    bytes += failures_.front().ByteSizeLong();
    *batch.add_failures() = std::move(failures_.front());
  }
  for (; !steps_.empty() && bytes < call::kMaxBatchBytes; steps_.pop_front()) {
    bytes += steps_.front().ByteSizeLong();
    *batch.add_steps() = std::move(steps_.front());
  }
  for (; !progress_.empty() && bytes < call::kMaxBatchBytes; progress_.erase(progress_.begin())) {
    bytes += progress_.begin()->second.ByteSizeLong();
    *batch.add_progress() = std::move(progress_.begin()->second);
  }
  return batch;
}

Task<void> Reporter::Run(call::Send send, async::Cancellation cancellation,
                         absl::Duration heartbeat) {
  const auto idle = [this] { return steps_.empty() && failures_.empty() && progress_.empty(); };
  for (;;) {
    if (idle() && !closed_) co_await Try(changed_.Wait(cancellation, heartbeat));
    if (idle() && closed_) co_return absl::OkStatus();
    co_await Try(send({call::Serialize(TakeBatch())}));
  }
}

}  // namespace ampgw::project
