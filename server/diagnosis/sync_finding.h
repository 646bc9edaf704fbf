// The parts of a verdict, shared by the files that reach one.
#pragma once

#include <string>
#include <vector>

#include "server/diagnosis/sync_facts.h"

namespace ampgw::diagnosis {

struct Finding {
  v1::SyncVerdict verdict;
  std::string advice;
  Actions actions = {};
  const DependencyFacts* dependency = nullptr;
};

// Such as `1m5s`, up to the moment of the look.
std::string TimeSince(const google::protobuf::Timestamp& time, const SyncFacts& facts);

// For a RUNNING job whose worker is not known to be dead.
Finding JudgeRunning(const v1::Job& job, const SyncFacts& now, const SyncFacts* earlier);

// The dependency at whose height an unfinished table stands, and that was not seen to grow. One
// that has certainly stopped comes first. Null if there is none.
const DependencyFacts* LevelDependency(const SyncFacts& now, const SyncFacts* earlier);

}  // namespace ampgw::diagnosis
