#include "server/project/reporter.h"

#include "server/project/confirmed.h"

namespace ampgw::project {

void Reporter::Set(v1::ProjectStep& step, v1::ProjectStepState state) {
  step.set_state(state);
  if (!IsOpen(checkpoints_, step)) return;
  v1::ApplyProjectResponse& news = news_.emplace_back();
  *news.add_steps() = step;
  if (state == v1::PROJECT_STEP_STATE_DONE) {
    checkpoints_.SealInto(NoteDone(checkpoints_, step), *news.mutable_checkpoints());
  }
  changed_.Notify();
}

void Reporter::Report(v1::ProjectProgress progress) {
  const std::string dataset = progress.dataset();
  progress_[dataset] = std::move(progress);
  changed_.Notify();
}

void Reporter::Report(v1::DatasetChecks checks) {
  *news_.emplace_back().add_checks() = std::move(checks);
  changed_.Notify();
}

void Reporter::Report(v1::ProjectJobFailure failure, const std::string& key, const Mark& told) {
  v1::ApplyProjectResponse& news = news_.emplace_back();
  *news.add_failures() = std::move(failure);
  checkpoints_.Set(key, told.ToFields());
  checkpoints_.SealInto(key, *news.mutable_checkpoints());
  changed_.Notify();
}

void Reporter::Keep(const std::string& key, const Mark& mark) {
  if (!checkpoints_.Set(key, mark.ToFields())) return;
  unsent_marks_.insert(key);
  changed_.Notify();
}

std::optional<Mark> Reporter::Recall(const std::string& key) const {
  return Mark::From(checkpoints_.Find(key));
}

void Reporter::Close() {
  closed_ = true;
  changed_.Notify();
}

v1::ApplyProjectResponse Reporter::TakeBatch() {
  v1::ApplyProjectResponse batch;
  size_t bytes = 0;
  for (; !news_.empty() && bytes < call::kMaxBatchBytes; news_.pop_front()) {
    bytes += news_.front().ByteSizeLong();
    batch.MergeFrom(news_.front());
  }
  while (!unsent_marks_.empty() && bytes < call::kMaxBatchBytes) {
    const std::string key = unsent_marks_.extract(unsent_marks_.begin()).value();
    checkpoints_.SealInto(key, *batch.mutable_checkpoints());
    bytes += key.size() + batch.checkpoints().at(key).size();
  }
  for (; !progress_.empty() && bytes < call::kMaxBatchBytes; progress_.erase(progress_.begin())) {
    bytes += progress_.begin()->second.ByteSizeLong();
    *batch.add_progress() = std::move(progress_.begin()->second);
  }
  return batch;
}

Task<void> Reporter::Run(call::Send send, async::Cancellation cancellation,
                         absl::Duration heartbeat) {
  const auto idle = [this] { return news_.empty() && unsent_marks_.empty() && progress_.empty(); };
  for (;;) {
    if (idle() && !closed_) co_await Try(changed_.Wait(cancellation, heartbeat));
    if (idle() && closed_) co_return absl::OkStatus();
    // A step that a cut has ended has not failed: the next call goes on with it.
    co_await Try(cancellation.status());
    co_await Try(send({call::Serialize(TakeBatch())}));
  }
}

}  // namespace ampgw::project
