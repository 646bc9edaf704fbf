#include "server/fleet/routing.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/manifests.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/fleet/fan_out.h"

namespace ampgw::fleet {
namespace {

using VersionList = amp::Shared<v1::ListDatasetVersionsResponse>;

// The answers that found the thing, fresh ones first. If there are none it is NOT_FOUND only when
// every controller said so.
template <typename T>
absl::StatusOr<std::vector<Answer<T>>> Holders(std::vector<Answer<T>> answers,
                                               absl::string_view what, absl::string_view why) {
  absl::Status doubt;
  for (const Answer<T>& answer : answers) {
    if (!absl::IsNotFound(answer.result.status())) doubt.Update(answer.result.status());
  }
  std::erase_if(answers, [](const Answer<T>& answer) { return !answer.result.ok(); });
  std::stable_partition(answers.begin(), answers.end(),
                        [](const Answer<T>& one) { return !one.stale; });
  if (!answers.empty()) return answers;
  if (doubt.ok()) {
    return call::Error(absl::StatusCode::kNotFound, why, absl::StrCat("no controller has ", what));
  }
  return call::Error(
      doubt.code(), call::InfoOf(doubt),
      absl::StrCat("cannot tell which controller has ", what, ": ", doubt.message()));
}

absl::Status Ambiguous(const amp::DatasetRef& dataset, absl::string_view problem,
                       const std::vector<std::string>& holders) {
  return call::Error(absl::StatusCode::kFailedPrecondition, reason::kAmbiguousDataset,
                     absl::StrCat(dataset.ToString(), " ", problem,
                                  ", so name one: ", absl::StrJoin(holders, ", ")));
}

std::string TagsOf(const v1::ListDatasetVersionsResponse& list) {
  std::string tags = absl::StrCat(list.latest_hash(), " ", list.dev_hash());
  for (const v1::DatasetVersion& version : list.versions()) {
    absl::StrAppend(&tags, " ", version.version(), "=", version.manifest_hash());
  }
  return tags;
}

Task<amp::Upstream> AnyThatAgrees(std::vector<amp::Upstream> holders, amp::DatasetRef dataset) {
  using Resolved = amp::Shared<v1::Dataset>;
  const std::vector<Answer<Resolved>> answers = co_await Try(FanOut<Resolved>(
      holders, [&dataset](amp::Upstream one) { return amp::Resolve(std::move(one), dataset); },
      Patience::kHalf));
  const std::vector<Answer<Resolved>> found =
      co_await Try(Holders(answers, dataset.ToString(), reason::kDatasetNotFound));

  const v1::Dataset& first = **found.front().result;
  bool agree = true;
  std::vector<std::string> findings;
  for (const auto& [upstream, result, stale] : answers) {
    if (!result.ok()) {
      // A holder that has just gone down is left out, like one that was down from the start.
      if (!absl::IsNotFound(result.status())) continue;
      agree = false;
      findings.push_back(absl::StrCat(upstream.name(), " (lacks this revision)"));
      continue;
    }
    const v1::Dataset& other = **result;
    const bool same_tables = std::equal(first.tables().begin(), first.tables().end(),
                                        other.tables().begin(), other.tables().end());
    agree = agree && same_tables && other.manifest_hash() == first.manifest_hash();
    findings.push_back(absl::StrCat(upstream.name(), " (hash ", other.manifest_hash().substr(0, 12),
                                    ", ", other.tables_size(), " tables)"));
  }
  if (!agree) co_return Ambiguous(dataset, "differs between controllers", findings);
  co_return found.front().upstream;
}

Task<amp::Upstream> SearchFleet(std::vector<amp::Upstream> candidates, amp::DatasetRef dataset,
                                Subject subject) {
  // Amp's list of datasets leaves out those with only `dev`, so each is asked for the versions.
  std::vector<Answer<VersionList>> answers = co_await Try(FanOut<VersionList>(
      std::move(candidates),
      [&dataset](amp::Upstream one) { return amp::ListVersions(std::move(one), dataset); },
      Patience::kHalf));
  answers = co_await Try(Holders(std::move(answers), dataset.Dataset(), reason::kDatasetNotFound));
  if (answers.size() == 1) co_return answers.front().upstream;

  std::vector<amp::Upstream> holders;
  std::vector<std::string> names;
  bool same_tags = true;
  for (const Answer<VersionList>& answer : answers) {
    holders.push_back(answer.upstream);
    names.push_back(answer.upstream.name());
    same_tags = same_tags && (subject != Subject::kVersions ||
                              TagsOf(**answer.result) == TagsOf(**answers.front().result));
  }
  if (subject == Subject::kDefinition)
    co_return co_await AnyThatAgrees(std::move(holders), dataset);
  if (subject == Subject::kState) co_return Ambiguous(dataset, "is on several controllers", names);
  if (!same_tags)
    co_return Ambiguous(dataset, "has different versions on several controllers", names);
  co_return holders.front();
}

}  // namespace

Task<amp::Upstream> RouteRead(const Fleet& fleet, Call call, std::string controller,
                              amp::DatasetRef dataset, Subject subject) {
  if (!controller.empty() || fleet.HasOwner(dataset.ns)) {
    co_return fleet.Owner(call, controller, dataset.ns);
  }
  std::vector<amp::Upstream> candidates = co_await Try(fleet.Some(call, ""));
  if (candidates.size() == 1) co_return std::move(candidates.front());
  co_return co_await SearchFleet(std::move(candidates), std::move(dataset), subject);
}

Task<amp::Upstream> RouteManifestRead(const Fleet& fleet, Call call, std::string controller,
                                      std::string hash) {
  using Stored = amp::Shared<amp::Manifest>;
  std::vector<amp::Upstream> candidates = co_await Try(fleet.Some(call, controller));
  if (candidates.size() == 1) co_return std::move(candidates.front());
  std::vector<Answer<Stored>> answers = co_await Try(FanOut<Stored>(
      std::move(candidates),
      [&hash](amp::Upstream one) { return amp::GetManifest(std::move(one), hash); },
      Patience::kHalf));
  answers =
      co_await Try(Holders(std::move(answers), "manifest " + hash, reason::kManifestNotFound));
  co_return answers.front().upstream;
}

}  // namespace ampgw::fleet
