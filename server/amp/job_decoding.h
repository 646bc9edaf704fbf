// Amp's JSON for jobs, events and errors. Get, List and Watch share these decoders.
#pragma once

#include <string>
#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "server/call/wire.h"
#include "server/json/document.h"

namespace ampgw::amp {

// Jobs, events and errors are cut to kMaxItemBytes, except by the two that say Whole.
v1::Job DecodeJob(json::Value job, const std::string& controller);
v1::Job DecodeWholeJob(json::Value job, const std::string& controller);
// A reply's `jobs`.
std::vector<v1::Job> DecodeJobs(json::Value reply, const std::string& controller);
v1::JobEvent DecodeEvent(json::Value event);
// One job's log, whose ids must rise.
std::vector<v1::JobEvent> DecodeEvents(const std::vector<json::Value>& items);
// The `detail` of a failure. It takes any shape, so that a strange error cannot hide its event.
v1::JobError DecodeJobError(json::Value detail);
// If the whole is too much for a response, the summary is kept before the other causes.
v1::JobError DecodeWholeJobError(json::Value detail);

}  // namespace ampgw::amp
