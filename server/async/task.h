// Coroutines for the loop thread. A coroutine takes owning arguments, and is never destroyed while
// it waits for I/O: cancel it, and it returns.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ampgw::async {

// What awaiting a Task<T> gives.
template <typename T>
using Result = std::conditional_t<std::is_void_v<T>, absl::Status, absl::StatusOr<T>>;

// Work that starts when it is awaited, and ends with a T or an error. `co_await task` gives the
// Result; `co_await Try(task)` gives the T, or returns the error from the awaiting coroutine.
template <typename T>
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct promise_type {
    struct FinalAwaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(Handle self) noexcept { return self.promise().Next(); }
    };

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    FinalAwaiter final_suspend() noexcept { return {}; }
    void return_value(Result<T> value) { result.emplace(std::move(value)); }
    void unhandled_exception() { std::terminate(); }

    // The coroutine to run now that `result` is set.
    std::coroutine_handle<> Next() { return choose_next(awaiter); }

    std::optional<Result<T>> result;
    std::coroutine_handle<> (*choose_next)(void* awaiter) = nullptr;
    void* awaiter = nullptr;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  auto operator co_await() && {
    struct Awaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<> parent) {
        return task.Start(parent.address(), &std::coroutine_handle<>::from_address);
      }
      Result<T> await_resume() { return std::move(task.result()); }
      Task task;
    };
    return Awaiter{{}, std::move(*this)};
  }

 private:
  template <typename>
  friend class TryTask;

  explicit Task(Handle handle) : handle_(handle) {}

  Handle Start(void* awaiter, std::coroutine_handle<> (*choose_next)(void*)) {
    handle_.promise().awaiter = awaiter;
    handle_.promise().choose_next = choose_next;
    return handle_;
  }
  Result<T>& result() { return *handle_.promise().result; }

  Handle handle_;
};

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Ends the suspended Task `parent` with `error`. Its owner destroys it, and its locals with it.
template <typename Promise>
std::coroutine_handle<> FailTask(std::coroutine_handle<Promise> parent, const absl::Status& error) {
  parent.promise().result.emplace(error);
  return parent.promise().Next();
}

template <typename T>
class [[nodiscard]] TryTask : public std::suspend_always {
 public:
  explicit TryTask(Task<T> task) : task_(std::move(task)) {}

  template <typename Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> parent) {
    parent_ = parent.address();
    return task_.Start(this, [](void* awaiter) -> std::coroutine_handle<> {
      auto& self = *static_cast<TryTask*>(awaiter);
      auto waiting = std::coroutine_handle<Promise>::from_address(self.parent_);
      if (self.task_.result().ok()) return waiting;
      return FailTask(waiting, StatusOf(self.task_.result()));
    });
  }
  T await_resume() {
    if constexpr (!std::is_void_v<T>) return *std::move(task_.result());
  }

 private:
  Task<T> task_;
  void* parent_ = nullptr;
};

template <typename T>
struct [[nodiscard]] TryResult {
  bool await_ready() const { return result.ok(); }
  template <typename Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> parent) {
    return FailTask(parent, StatusOf(result));
  }
  T await_resume() {
    if constexpr (!std::is_void_v<T>) return *std::move(result);
  }
  Result<T> result;
};

// `co_await Try(x)` gives x's value, or makes the awaiting Task return x's error.
template <typename T>
TryTask<T> Try(Task<T> task) {
  return TryTask<T>(std::move(task));
}
template <typename T>
TryResult<T> Try(absl::StatusOr<T> result) {
  return {std::move(result)};
}
inline TryResult<void> Try(absl::Status status) { return {std::move(status)}; }

// The return type of a coroutine that starts at once and frees itself.
struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

// Runs `task` now, up to its first wait, and calls `done(Result<T>)` when it ends: perhaps before
// Spawn returns.
template <typename T, typename Done>
Detached Spawn(Task<T> task, Done done) {
  Result<T> result = co_await std::move(task);
  done(std::move(result));
}

inline void Spawn(Task<void> task) {
  Spawn(std::move(task), [](const absl::Status&) {});
}

}  // namespace ampgw::async

namespace ampgw {
using async::Task;
using async::Try;
}  // namespace ampgw
