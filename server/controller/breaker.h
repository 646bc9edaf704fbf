// Whether a controller is down.
//
// A failed request does not say: Amp answers 500 to a typo in SQL, and drops the connection for one
// broken dataset. So failures only raise the question, and one shared check settles it. Checks run
// on demand, one at a time; a controller that nobody uses is never asked.
//
// A check that is refused settles nothing: a proxy may refuse a token while Amp is down, and a
// token that is limited to a namespace may be refused every check. So an open breaker stays open,
// but lets calls try their own requests until Amp serves one, or a later check fails.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "server/async/task.h"
#include "server/async/wait.h"
#include "server/call/call.h"

namespace ampgw::controller {

class Breaker {
 public:
  enum class Health { kUp, kUnknown };
  // Its error is the UNAVAILABLE that calls get while the breaker is open. The call says whose
  // credential to use.
  using Check = std::function<Task<Health>(Call)>;
  // Runs `task`, and keeps the breaker's owner alive meanwhile.
  using Spawn = std::function<void(Task<void>)>;

  // Checks end for good when `stop` is cancelled.
  Breaker(async::Scheduler& scheduler, async::Cancellation stop, Check check, Spawn spawn,
          std::function<void()> on_change);

  // OK at once when closed. When open it asks for a check, and waits only a moment for the answer.
  Task<void> Admit(Call call);
  // The verdict of a check that starts after now, or of an earlier one that finds it down.
  Task<void> Settle(Call call);
  // Raises the question without waiting for the answer.
  void Suspect(const Call& call);
  // Amp served a request. That closes the breaker if checks could not tell.
  void RecordServed();

  bool open() const { return while_closed_.cancelled(); }
  // Cancelled, with the cause, when the breaker next opens; already so while it is open.
  const async::Cancellation& while_closed() const { return while_closed_; }
  // Cancelled, with the cause, when a check next fails; already so while calls are not admitted.
  const async::Cancellation& while_admitting() const { return while_admitting_; }
  // The wall time of the last change.
  absl::Time since() const { return since_; }

 private:
  Task<void> RunChecks(Call call);
  void Record(const absl::Status& verdict);

  async::Scheduler& scheduler_;
  async::Cancellation stop_;
  Check check_;
  Spawn spawn_;
  std::function<void()> on_change_;

  async::Cancellation while_closed_;
  async::Cancellation while_admitting_;
  absl::Time since_;
  // Checks are numbered from 1.
  uint64_t started_ = 0;
  uint64_t finished_ = 0;
  uint64_t wanted_ = 0;
  bool checking_ = false;
  absl::Time checking_since_;
  absl::Time last_finished_at_ = absl::InfinitePast();
  async::Signal check_finished_;
};

}  // namespace ampgw::controller
