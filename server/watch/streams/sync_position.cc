#include "server/watch/streams/sync_position.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/amp/rules/names.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/call/token.h"
#include "server/json/utf8.h"
#include "server/watch/streams/resume_token.h"

namespace ampgw::watch {
namespace {

constexpr absl::string_view kSyncTokenKind = "s1";
constexpr size_t kFieldsBeforeJobs = 7;
constexpr size_t kFieldsPerJob = 4;
constexpr size_t kMaxJobsInToken = 4;

std::string MicrosText(absl::Time time) { return absl::StrCat(absl::ToUnixMicros(time)); }

// A bad number reads as 0, which StartOfSync finds when it seals the position again.
template <typename Integer = int64_t>
Integer NumberIn(const std::string& field) {
  Integer number = 0;
  return absl::SimpleAtoi(field, &number) ? number : 0;
}

// Fields go into responses. A dataset's name need not be ASCII.
bool IsText(const std::string& field) {
  return json::IsUtf8(field) && std::none_of(field.begin(), field.end(), absl::ascii_iscntrl);
}

std::optional<SyncPosition> PositionOf(const std::vector<std::string>& fields) {
  if (fields.size() < kFieldsBeforeJobs || !std::all_of(fields.begin(), fields.end(), IsText)) {
    return std::nullopt;
  }
  SyncPosition position{fields[0], absl::FromUnixMicros(NumberIn(fields[1])), fields[2], fields[3],
                        NumberIn(fields[4])};
  if (!fields[5].empty()) {
    position.advance = {absl::FromUnixMicros(NumberIn(fields[5])), NumberIn<uint64_t>(fields[6])};
  }
  for (size_t at = kFieldsBeforeJobs; at + kFieldsPerJob <= fields.size(); at += kFieldsPerJob) {
    position.jobs.push_back(
        {NumberIn(fields[at]), absl::FromUnixMicros(NumberIn(fields[at + 1])),
         NumberIn<uint64_t>(fields[at + 2]),
         fields[at + 3].empty() ? std::nullopt : std::optional(NumberIn(fields[at + 3]))});
  }
  // The dataset and the job's id go into URLs.
  const auto pinned = amp::ParseDataset(position.dataset, amp::RevisionRule::kRequired);
  const bool sound = position.controller.empty() ? position.dataset.empty() && position.jobs.empty()
                                                 : pinned.ok() && amp::IsHash(pinned->revision);
  if (!sound || position.followed_id < 0 || position.jobs.size() > kMaxJobsInToken) {
    return std::nullopt;
  }
  return position;
}

absl::StatusOr<std::string> TargetOf(const v1::WatchSyncRequest& request) {
  if (request.has_sync_job()) return absl::StrCat("job ", request.sync_job().id());
  const auto named = amp::ParseDataset(request.dataset(), amp::RevisionRule::kLatestByDefault);
  if (!named.ok()) return named.status();
  return named->ToString();
}

}  // namespace

SyncPosition::Job& SyncPosition::Note(const v1::Job& job, uint64_t failures) {
  const auto found = std::find_if(jobs.begin(), jobs.end(),
                                  [&job](const Job& known) { return known.id == job.id(); });
  if (found != jobs.end()) {
    if (SameMicrosecond(found->created_at, job.created_at())) return *found;
    // The controller was rebuilt.
    if (found->id == followed_id) advance.reset();
    jobs.erase(found);
  } else if (jobs.size() == kMaxJobsInToken) {
    jobs.erase(jobs.begin() + (jobs.front().id == followed_id ? 1 : 0));
  }
  return jobs.emplace_back(Job{job.id(), call::FromProto(job.created_at()), failures});
}

void SyncPosition::Forget(int64_t id) {
  std::erase_if(jobs, [id](const Job& job) { return job.id == id; });
  if (followed_id == id) followed_id = 0;
}

const SyncPosition::Job* SyncPosition::followed() const {
  const auto found = std::find_if(jobs.begin(), jobs.end(),
                                  [this](const Job& job) { return job.id == followed_id; });
  return found == jobs.end() ? nullptr : &*found;
}

std::string SealSyncToken(const SyncPosition& position) {
  const std::optional<SyncPosition::Advance>& advance = position.advance;
  std::vector<std::string> fields = {position.target,
                                     MicrosText(position.began_at),
                                     position.controller,
                                     position.dataset,
                                     absl::StrCat(position.followed_id),
                                     advance ? MicrosText(advance->at) : "",
                                     advance ? absl::StrCat(advance->blocks) : ""};
  for (const SyncPosition::Job& job : position.jobs) {
    fields.insert(fields.end(), {absl::StrCat(job.id), MicrosText(job.created_at),
                                 absl::StrCat(job.failures_at_start),
                                 job.last_event_id ? absl::StrCat(*job.last_event_id) : ""});
  }
  return call::SealToken(kSyncTokenKind, fields);
}

absl::StatusOr<SyncPosition> StartOfSync(const v1::WatchSyncRequest& request, absl::Time now) {
  const absl::StatusOr<std::string> target = TargetOf(request);
  if (!target.ok()) return target.status();
  const std::string& token = request.resume_token();
  if (token.empty()) return SyncPosition{*target, now};

  std::optional<SyncPosition> position =
      PositionOf(call::OpenToken(kSyncTokenKind, token).value_or(std::vector<std::string>()));
  if (!position.has_value() || SealSyncToken(*position) != token) {
    return call::BadResumeToken(token, "WatchSync");
  }
  const std::string& named = request.sync_job().controller().empty()
                                 ? request.controller()
                                 : request.sync_job().controller();
  const bool same_controller =
      named.empty() || position->controller.empty() || named == position->controller;
  // A client may have replaced its revision by the hash that a response gave.
  if (same_controller && (*target == position->target || *target == position->dataset)) {
    return *std::move(position);
  }
  return TokenError(reason::kResumeTokenMismatch, "",
                    absl::StrCat("is from a watch of ", call::Quoted(position->target),
                                 same_controller ? ", not " : " on controller ",
                                 call::Quoted(same_controller ? *target : position->controller)));
}

}  // namespace ampgw::watch
