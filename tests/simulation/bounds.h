// The gateway's settings in a run, and the time that the checker allows it under them.
#pragma once

#include "absl/time/time.h"

namespace ampgw::simulation {

// Shorter than the defaults, so that every one of them runs out within half a minute.
inline constexpr absl::Duration kTtl = absl::Seconds(2);
inline constexpr absl::Duration kMaxStale = absl::Seconds(5);
inline constexpr absl::Duration kPollInterval = absl::Seconds(1);
inline constexpr absl::Duration kProgressInterval = absl::Seconds(2);
inline constexpr absl::Duration kHeartbeatInterval = absl::Seconds(4);
inline constexpr absl::Duration kResumeGrace = absl::Seconds(5);
inline constexpr absl::Duration kDeletionGrace = absl::Seconds(3);
inline constexpr absl::Duration kOutageAfter = absl::Seconds(2);
inline constexpr absl::Duration kRequestTimeout = absl::Seconds(3);
inline constexpr absl::Duration kHealthTimeout = absl::Seconds(1);
inline constexpr double kProgressShare = 0.5;

// No request or reply that arrives is under way for longer.
inline constexpr absl::Duration kLongestTravel = absl::Milliseconds(900);

// A fault's effects are over after this: a request that hung, the rest that it earns, and two
// polls.
inline constexpr absl::Duration kRecovery = absl::Seconds(8);
// Where messages are lost, one reading can wait for two requests, and then rests for both.
inline constexpr absl::Duration kRecoveryFromLoss = absl::Seconds(11);
// From then on, a change reaches a stream within this.
inline constexpr absl::Duration kPromptly = absl::Seconds(3);
// A deletion from elsewhere may take this much longer: its grace, and another poll.
inline constexpr absl::Duration kDeletionDelay = absl::Seconds(4);
// A stream gives up on events or progress that Amp has no route for this much later: the grace, and
// another poll.
inline constexpr absl::Duration kHiddenDelay = absl::Seconds(6);

// A write through the stream's own replica shows within this, which is less than a poll.
inline constexpr absl::Duration kAtOnce = absl::Milliseconds(500);
// A worker is dead after this long without a heartbeat.
inline constexpr absl::Duration kWorkerTimeout = absl::Seconds(5);
// Its death or its return reaches a stream within this: three poll intervals, and a margin.
inline constexpr absl::Duration kWorkerDelay = absl::Milliseconds(4500);
// A resumed WatchSync ends within this if one of its limits has passed.
inline constexpr absl::Duration kTimeToResume = absl::Seconds(2);
// Whatever the faults, a stream has a change or reports an outage within this.
inline constexpr absl::Duration kLongestSilence = absl::Seconds(10);
// A controller that has been down for this long is in outage on its streams.
inline constexpr absl::Duration kOutageNoticed = absl::Seconds(6);

}  // namespace ampgw::simulation
