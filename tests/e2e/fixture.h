// The fixtures of the end-to-end suite. README.md says how to run it.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tests/e2e/caller.h"
#include "tests/e2e/stack.h"

namespace e2e {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// No controller has a job, revision or file with this id, or a manifest with this hash.
inline constexpr int64_t kUnknownId = 9'000'000'000'000'000'000;
inline const std::string kUnknownHash(64, 'e');

// A test that may run against a real controller, which others use too. It touches only what is in
// its own namespace, assumes no ids, and needs no block above 10. Its parameter is the release.
class AnyAmp : public testing::TestWithParam<std::string>, public Caller {
 protected:
  void SetUp() override;
  void TearDown() override;
  void Use(Stack& stack);

  const Stack& stack() const { return *stack_; }
  const Amp& amp() const { return stack_->amp; }
  bool Since(const std::string& release) const { return GetParam() >= release; }
  bool HasBlockNumbers() const { return GetParam() != kHosted; }
  // For a job with no end. The simulator writes its whole chain at once, so any lag shows block 8.
  std::string UntilBlock8() const {
    return HasBlockNumbers() ? "until_block: 8" : "until_lag { seconds: 600 }";
  }
  // What a table shows: `numbers`, in text format, where Amp has them.
  std::string Blocks(const std::string& numbers) const {
    return HasBlockNumbers() ? numbers : "watermark {}";
  }

  // See NewRawManifest.
  std::string NewManifest(uint64_t start_block = 0) const;

  // Here, `dataset` is `name` or `name@revision` in the test's namespace. These three give the
  // manifest's hash.
  std::string Register(const std::string& dataset, const std::string& manifest);
  std::string Register(const std::string& dataset) { return Register(dataset, NewManifest()); }
  // One table, `t`, with the column `block_num` of the table `table` of `source`, alias `src`.
  std::string Derive(const std::string& dataset, const std::string& source,
                     const std::string& table = "blocks");

  // For a dataset that may end up with no version, which Amp would not list.
  void CleanUpLater(const std::string& name) { datasets_.insert(name); }

  v1::DeployDatasetResponse Deploy(const std::string& dataset, const std::string& options = "");
  // Deploys up to block 8, and gives the job once it has completed.
  v1::Job Sync(const std::string& dataset);
  // Deploys with no end, and gives the job's id once every table has block 8.
  int64_t Follow(const std::string& dataset);
  // Registers and deploys a dataset whose network has no provider, and gives the failed job: FATAL
  // in March, and ERROR later.
  v1::Job DeployWithoutProvider(const std::string& dataset);

  v1::Job GetJob(int64_t id) const;
  v1::Job Settled(int64_t id) const;
  void AwaitStatus(int64_t id, v1::JobStatus status) const;
  // Stops a RUNNING job, and waits for that.
  void Stop(int64_t id) const;

 private:
  Stack* stack_ = nullptr;
  std::set<std::string> datasets_;
};

// A test that steers the simulator, or does to a whole controller what its other users would mind.
// It has a simulator and a gateway of its own.
class SimulatedAmp : public AnyAmp {
 protected:
  void SetUp() override;
  void TearDown() override {}
  // Replaces the stack with one whose gateway has further flags.
  void Start(std::vector<std::string> gateway_flags);

  // Jobs then move only by `Transition`, which takes the body of the simulator's control.
  void GoManual() const;
  void Transition(int64_t id, const std::string& json) const;

 private:
  std::unique_ptr<Stack> own_stack_;
};

// The statuses of events, as Amp spells them.
template <typename Events>
std::vector<std::string> StatusesOf(const Events& events) {
  std::vector<std::string> statuses;
  statuses.reserve(events.size());
  for (const v1::JobEvent& event : events) statuses.push_back(event.status_text());
  return statuses;
}

}  // namespace e2e
