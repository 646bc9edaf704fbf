#include "server/amp/job_decoding.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "server/amp/jobs.h"
#include "server/amp/size_limits.h"
#include "server/call/proto_time.h"
#include "server/controller/scrub.h"

namespace ampgw::amp {
namespace {

// Descriptors and details are open-ended: a kind that Amp adds may give a key another type.
std::string TextIfAny(json::Value value) { return value.is_string() ? value.String() : ""; }

template <typename Integer>
bool IntegerIfAny(json::Value value, Integer& number) {
  return value.is_number() && absl::SimpleAtoi(value.Json(), &number);
}

void DecodeDescriptor(json::Value descriptor, v1::Job& job) {
  job.set_descriptor_json(descriptor.Json());
  if (!descriptor.is_object()) return;
  job.set_kind(TextIfAny(descriptor["kind"]));
  job.set_manifest_hash(TextIfAny(descriptor["manifest_hash"]));
  if (const std::string name = TextIfAny(descriptor["dataset_name"]); !name.empty()) {
    job.set_dataset(absl::StrCat(TextIfAny(descriptor["dataset_namespace"]), "/", name));
  }
  const json::Value end = descriptor["end_block"];
  const std::string text = end.is_number() ? end.Json() : TextIfAny(end);
  uint64_t blocks = 0;
  if (text == "latest") {
    job.set_latest(true);
  } else if (absl::SimpleAtoi(absl::StripPrefix(text, "-"), &blocks)) {
    text[0] == '-' ? job.set_behind_head(blocks) : job.set_end_block(blocks);
  }
}

// Amp's message, then its stack trace, without repeats.
void AddCauses(const std::vector<json::Value>& texts, v1::JobError& error) {
  absl::flat_hash_set<absl::string_view> seen;
  for (const json::Value text : texts) {
    std::string cause = controller::WithoutRepeats(controller::ScrubUrls(TextIfAny(text)));
    if (cause.empty() || seen.contains(cause)) continue;
    error.add_causes(std::move(cause));
    seen.insert(*error.causes().rbegin());
  }
  if (!error.causes().empty()) error.set_summary(*error.causes().rbegin());
}

v1::JobError ErrorOfDetail(json::Value detail) {
  v1::JobError error;
  if (!detail.is_object()) {
    AddCauses({detail}, error);
    return error;
  }
  error.set_error_code(TextIfAny(detail["error_code"]));
  std::vector<json::Value> causes = {detail["error_message"]};
  if (const json::Value context = detail["error_context"]; context.is_object()) {
    if (const json::Value trace = context["stack_trace"]; trace.is_array()) {
      const std::vector<json::Value> lines = trace.Items();
      causes.insert(causes.end(), lines.begin(), lines.end());
    }
    int64_t attempt = 0;
    uint64_t block = 0;
    if (IntegerIfAny(context["attempt_index"], attempt)) error.set_attempt_index(attempt);
    if (IntegerIfAny(context["block_range_start"], block)) error.set_block_range_start(block);
    if (IntegerIfAny(context["block_range_end"], block)) error.set_block_range_end(block);
  }
  AddCauses(causes, error);
  return error;
}

}  // namespace

v1::Job DecodeJob(json::Value job, const std::string& controller) {
  v1::Job decoded = DecodeWholeJob(job, controller);
  Shorten(decoded, kMaxItemBytes);
  return decoded;
}

v1::Job DecodeWholeJob(json::Value job, const std::string& controller) {
  v1::Job decoded;
  decoded.set_controller(controller);
  decoded.set_id(job["id"].Int64());
  decoded.set_status_text(job["status"].String());
  decoded.set_status(ParseJobStatus(decoded.status_text()));
  decoded.set_node_id(job["node_id"].StringOrEmpty());
  *decoded.mutable_created_at() = call::ToProto(job["created_at"].Time());
  *decoded.mutable_updated_at() = call::ToProto(job["updated_at"].Time());
  if (const json::Value key = job["idempotency_key"]; key.present()) {
    decoded.set_idempotency_key(key.String());
  }
  if (const json::Value descriptor = job["descriptor"]; descriptor.present()) {
    DecodeDescriptor(descriptor, decoded);
  }
  return decoded;
}

std::vector<v1::Job> DecodeJobs(json::Value reply, const std::string& controller) {
  std::vector<v1::Job> jobs;
  for (const json::Value job : reply["jobs"].Items()) jobs.push_back(DecodeJob(job, controller));
  return jobs;
}

v1::JobEvent DecodeEvent(json::Value event) {
  v1::JobEvent decoded;
  decoded.set_id(event["id"].Int64());
  decoded.set_status_text(event["event_type"].String());
  decoded.set_status(ParseJobStatus(decoded.status_text()));
  *decoded.mutable_created_at() = call::ToProto(event["created_at"].Time());
  decoded.set_node_id(event["node_id"].StringOrEmpty());
  Shorten(decoded, kMaxItemBytes);
  return decoded;
}

std::vector<v1::JobEvent> DecodeEvents(const std::vector<json::Value>& items) {
  std::vector<v1::JobEvent> events;
  for (const json::Value item : items) {
    events.push_back(DecodeEvent(item));
    if (events.size() > 1 && events.back().id() <= events[events.size() - 2].id()) {
      item["id"].Fail("an id above the previous one");
    }
  }
  return events;
}

v1::JobError DecodeJobError(json::Value detail) {
  v1::JobError error = ErrorOfDetail(detail);
  Shorten(error, kMaxItemBytes);
  return error;
}

v1::JobError DecodeWholeJobError(json::Value detail) {
  v1::JobError error = ErrorOfDetail(detail);
  // With room for the job or the event around it.
  if (error.ByteSizeLong() + kMaxItemBytes <= kMaxResponseBytes) return error;
  std::string summary = error.summary();
  Shorten(error, kMaxItemBytes);
  error.set_summary(std::move(summary));
  return error;
}

}  // namespace ampgw::amp
