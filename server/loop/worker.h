#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace ampgw::loop {

// A thread that runs jobs in order. Destroying it waits for those that it was given.
class Worker {
 public:
  Worker() : thread_([this] { Run(); }) {}
  ~Worker();

  void Add(std::function<void()> job);

 private:
  void Run();

  std::mutex mutex_;
  std::condition_variable added_;
  // An empty job ends the thread.
  std::deque<std::function<void()>> jobs_;
  std::thread thread_;
};

}  // namespace ampgw::loop
