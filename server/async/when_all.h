// Running tasks side by side.
#pragma once

#include <algorithm>
#include <coroutine>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "server/async/task.h"

namespace ampgw::async {
namespace internal {

template <typename T>
Task<void> RunLane(std::vector<Task<T>>& tasks, std::vector<Result<T>>& results, size_t& next) {
  while (next < tasks.size()) {
    const size_t index = next++;
    results[index] = co_await std::move(tasks[index]);
  }
  co_return absl::OkStatus();
}

// Awaits `lanes` tasks that each call Arrive once.
struct Join {
  bool await_ready() const { return lanes == 0; }
  void await_suspend(std::coroutine_handle<> parent) { waiting = parent; }
  void await_resume() const {}
  void Arrive() {
    if (--lanes == 0 && waiting) waiting.resume();
  }
  size_t lanes;
  std::coroutine_handle<> waiting;
};

}  // namespace internal

// Runs every task to its end, at most `width` at a time, and gives their results in order. It never
// fails itself.
template <typename T>
Task<std::vector<Result<T>>> WhenAll(std::vector<Task<T>> tasks,
                                     size_t width = std::numeric_limits<size_t>::max()) {
  std::vector<Result<T>> results(tasks.size());
  size_t next = 0;
  const size_t lanes = std::min(width, tasks.size());
  internal::Join join{lanes, nullptr};
  for (size_t lane = 0; lane < lanes; ++lane) {
    Spawn(internal::RunLane(tasks, results, next), [&join](const absl::Status&) { join.Arrive(); });
  }
  co_await join;
  co_return results;
}

// Like WhenAll, but gives the values, or the first error in the tasks' order.
template <typename T>
Task<std::vector<T>> AllOf(std::vector<Task<T>> tasks, size_t width) {
  std::vector<Result<T>> results = co_await Try(WhenAll(std::move(tasks), width));
  std::vector<T> values;
  values.reserve(results.size());
  for (Result<T>& result : results) values.push_back(co_await Try(std::move(result)));
  co_return values;
}

}  // namespace ampgw::async
