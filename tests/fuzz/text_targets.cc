// Targets for what callers and operators write.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "client/cli/documents.h"
#include "google/protobuf/wrappers.pb.h"
#include "server/amp/rules/content.h"
#include "server/amp/rules/version.h"
#include "server/app/config.h"
#include "server/call/token.h"
#include "server/controller/request.h"
#include "server/controller/scrub.h"
#include "server/fleet/page_token.h"
#include "server/fleet/paging.h"
#include "server/json/ascii.h"
#include "server/json/document.h"
#include "server/json/shorten.h"
#include "server/json/utf8.h"
#include "server/watch/streams/jobs_token.h"
#include "server/watch/streams/resume_token.h"
#include "server/watch/streams/sync_position.h"
#include "tests/fuzz/targets.h"

namespace ampgw::fuzz {
namespace {

void RequireClearRefusal(const absl::Status& status) {
  Require(status.ok() || (absl::IsInvalidArgument(status) && !status.message().empty() &&
                          IsUtf8(status.message())));
}

// Whether `path` has exactly this many segments, none of which a server would drop or split.
bool HasPlainSegments(absl::string_view path, size_t count) {
  const std::vector<absl::string_view> segments = absl::StrSplit(path.substr(1), '/');
  for (const absl::string_view segment : segments) {
    if (segment.empty() || segment == "." || segment == ".." ||
        segment.find_first_of("?# \r\n\\") != absl::string_view::npos) {
      return false;
    }
  }
  return segments.size() == count;
}

void CheckResumeToken(const std::string& token) {
  const absl::StatusOr<watch::ResumePoint> point = watch::OpenResumeToken(token);
  RequireClearRefusal(point.status());
  if (point.ok()) Require(watch::SealResumeToken(*point) == token);
  const absl::StatusOr<watch::JobsPlaces> places = watch::OpenJobsToken(token);
  RequireClearRefusal(places.status());
  if (places.ok()) Require(watch::SealJobsToken(*places) == token);
}

void CheckSyncToken(const std::string& token) {
  v1::WatchSyncRequest request;
  request.set_dataset("a/b");
  request.set_resume_token(token);
  const absl::StatusOr<watch::SyncPosition> start = watch::StartOfSync(request, absl::UnixEpoch());
  if (!absl::IsOutOfRange(start.status())) RequireClearRefusal(start.status());
  Require(IsUtf8(start.status().message()));
  if (start.ok()) Require(watch::SealSyncToken(*start) == token);
}

void CheckPageToken(const std::string& token) {
  v1::ListJobsRequest request;
  request.set_page_token(token);
  const absl::StatusOr<fleet::PageRequest> page = fleet::ReadPageRequest(request);
  RequireClearRefusal(page.status());
  if (!page.ok() || !page->bookmark.has_value()) return;
  fleet::Window{.after = page->bookmark->key}.BeforeId();
  for (const v1::Unreachable& missed : page->bookmark->missed) Require(IsUtf8(missed.reason()));
}

// What logs and errors make of any text.
void CheckQuotedAndShortened(const std::string& text) {
  const std::string quoted = json::QuoteAsAscii(text);
  Require(std::all_of(quoted.begin(), quoted.end(), absl::ascii_isprint));
  const std::string unquoted = json::Document::Parse(quoted).value().root().String();
  Require(IsUtf8(text) ? unquoted == text : IsUtf8(unquoted));
  const std::string shortened = json::ShortenText(unquoted, 64);
  Require(shortened.size() <= 64 && IsUtf8(shortened));
}

// A provider's or a config map's file, as `ampgw` reads it.
void CheckSettingsFile(const std::string& text) {
  const absl::StatusOr<std::string> converted = cli::SettingsAsJson("settings.toml", text);
  if (!converted.ok()) return Require(absl::IsInvalidArgument(converted.status()));
  const absl::Status kind = cli::KindIn(*converted).status();
  Require(*converted == text || !absl::StartsWith(kind.message(), "not valid JSON"));
}

}  // namespace

bool IsUtf8(absl::string_view text) {
  google::protobuf::BytesValue bytes;
  bytes.set_value(std::string(text));
  const bool valid = google::protobuf::StringValue().ParseFromString(bytes.SerializeAsString());
  Require(json::IsUtf8(text) == valid);
  return valid;
}

void FuzzNames(const std::string& input) {
  if (!IsUtf8(input)) return;
  const absl::StatusOr<amp::DatasetRef> ref =
      amp::ParseDataset(input, amp::RevisionRule::kLatestByDefault);
  RequireClearRefusal(ref.status());
  if (ref.ok()) {
    Require(HasPlainSegments(amp::RevisionRequest("GET", *ref).target, 5));
    Require(amp::ParseDataset(ref->ToString(), amp::RevisionRule::kRequired).ok());
  }
  for (const auto check :
       {amp::CheckNamespace, amp::CheckTableName, amp::CheckAlias, amp::CheckProviderName,
        amp::CheckConfigMapName, amp::CheckWorkerSelector, amp::CheckControllerName}) {
    const absl::Status status = check(input);
    RequireClearRefusal(status);
    if (status.ok())
      Require(
          HasPlainSegments(controller::Request("GET", "/a/{name}", {{"name", input}}).target, 2));
  }
  const std::pair<absl::string_view, absl::string_view> pair = absl::StrSplit(input, ' ');
  Require((amp::VersionSortKey(pair.first) == amp::VersionSortKey(pair.second)) ==
          (pair.first == pair.second));
}

// Chance never makes a valid checksum, so the input is also sealed, as fields, to get past it.
void FuzzTokens(const std::string& input) {
  CheckResumeToken(input);
  CheckPageToken(input);
  std::vector<std::string> fields = absl::StrSplit(input, ',');
  CheckResumeToken(call::SealToken("r1", fields));
  CheckResumeToken(call::SealToken("j1", fields));
  CheckSyncToken(call::SealToken("s1", fields));
  static const std::string fingerprint =
      call::OpenToken("p1", fleet::PageToken(v1::ListJobsRequest(), {})).value()[0];
  fields.insert(fields.begin(), fingerprint);
  CheckPageToken(call::SealToken("p1", fields));
}

void FuzzJson(const std::string& input) {
  CheckQuotedAndShortened(input);
  RequireClearRefusal(json::Document::ParseObject("input", input, json::kDefaultMaxDepth).status());
  const absl::StatusOr<json::Document> document = json::Document::Parse(input);
  if (!document.ok()) return;
  const std::string compact = document->root().Json();
  Require(json::Document::Parse(compact).value().root().Json() == compact);
  Require(IsUtf8(document->root().Json(controller::ScrubUrls)));
  document->root().Time();
  const std::string shortened = json::ShortenJson(compact, 1024);
  Require(shortened.size() <= 1024 && json::Document::Parse(shortened).ok());
  // A manifest means the same however it is spaced.
  const amp::Content spaced = amp::ReadContent(document->root());
  const amp::Content dense = amp::ReadContent(json::Document::Parse(compact).value().root());
  Require(amp::Differences(spaced, dense).empty());
  Require(amp::Digest(spaced) == amp::Digest(dense));
}

void FuzzConfig(const std::string& input) {
  CheckSettingsFile(input);
  // A configuration names files to read. Keep it away from the machine's own.
  if (absl::StrContains(input, "file") &&
      (absl::StrContains(input, "/") || absl::StrContains(input, "\\"))) {
    return;
  }
  const absl::StatusOr<app::Config> config = app::ParseConfig(input, {.file = "fuzz.toml"});
  Require(config.ok() || !config.status().message().empty());
  if (!config.ok()) return;
  Require(!config->core.controllers.empty());
  for (const controller::ControllerOptions& controller : config->core.controllers) {
    Require(amp::CheckControllerName(controller.name).ok() && !controller.urls.empty());
    Require(controller.reserved_for_writes < controller.max_in_flight);
    for (const std::string& url : controller.urls) {
      Require(absl::StartsWith(url, "http") && url.find_first_of("\r\n ?#") == std::string::npos);
    }
  }
}

}  // namespace ampgw::fuzz
