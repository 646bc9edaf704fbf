#include "client/cli/hash_prefix.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/actions.h"

namespace ampgw::cli {
namespace {

bool IsHashPrefix(const std::string& text) {
  return text.size() >= 4 && text.size() < 64 &&
         std::all_of(text.begin(), text.end(), absl::ascii_isxdigit);
}

// `dataset` is empty for a hash alone.
absl::StatusOr<std::string> WholeHash(Invocation& run, const std::string& dataset,
                                      const std::string& prefix) {
  std::set<std::string> found;
  const auto consider = [&](const std::string& hash) {
    if (absl::StartsWithIgnoreCase(hash, prefix)) found.insert(hash);
  };
  const auto list = [&run](auto request) {
    request.set_controller(FieldText(run.request, "controller"));
    request.set_page_size(kLargestPage);
    return run.client.ListAll(request, run.options);
  };
  const auto stored = list(v1::ListManifestsRequest());
  if (!stored.ok() && !absl::IsPermissionDenied(stored.status())) return stored.status();
  const auto manifests = stored.value_or(v1::ListManifestsResponse());
  for (const auto& manifest : manifests.manifests()) consider(manifest.hash());

  // A caller that is limited to namespaces is not shown every manifest, and jobs outlive theirs.
  if (found.empty() && !dataset.empty()) {
    v1::ListDatasetVersionsRequest of_dataset;
    of_dataset.set_dataset(dataset);
    const auto listed = list(of_dataset);
    if (absl::IsUnavailable(listed.status())) return listed.status();
    const auto versions = listed.value_or(v1::ListDatasetVersionsResponse());
    consider(versions.dev_hash());
    for (const auto& version : versions.versions()) consider(version.manifest_hash());
    v1::ListJobsRequest all;
    all.set_include_settled(true);
    const auto listed_jobs = list(all);
    if (absl::IsUnavailable(listed_jobs.status())) return listed_jobs.status();
    const auto jobs = listed_jobs.value_or(v1::ListJobsResponse());
    for (const v1::Job& job : jobs.jobs()) {
      if (job.dataset() == dataset) consider(job.manifest_hash());
    }
  }
  if (found.size() == 1) return *found.begin();
  if (found.empty()) return absl::NotFoundError("no manifest's hash starts with " + prefix);
  return absl::InvalidArgumentError(
      absl::StrCat("several hashes start with ", prefix, ": ", absl::StrJoin(found, ", ")));
}

absl::Status CompleteField(Invocation& run, Message& message, const std::string& name) {
  const auto* field = message.GetDescriptor()->FindFieldByName(name);
  if (field == nullptr || field->is_repeated() ||
      field->cpp_type() != FieldDescriptor::CPPTYPE_STRING) {
    return absl::OkStatus();
  }
  const std::string text = FieldText(message, name);
  const size_t start = text.find('@') + 1;
  if ((start == 0) != (name == "hash") || !IsHashPrefix(text.substr(start)))
    return absl::OkStatus();
  const auto hash = WholeHash(run, start == 0 ? "" : text.substr(0, start - 1), text.substr(start));
  if (hash.ok()) message.GetReflection()->SetString(&message, field, text.substr(0, start) + *hash);
  return hash.status();
}

}  // namespace

absl::Status CompleteHashes(Invocation& run) {
  absl::Status status = CompleteField(run, run.request, "dataset");
  status.Update(CompleteField(run, run.request, "hash"));
  const auto* map = run.request.GetDescriptor()->FindFieldByName("dependencies");
  const auto& reflection = *run.request.GetReflection();
  for (int i = 0; map != nullptr && map->is_map() && i < reflection.FieldSize(run.request, map);
       ++i) {
    status.Update(
        CompleteField(run, *reflection.MutableRepeatedMessage(&run.request, map, i), "value"));
  }
  return status;
}

}  // namespace ampgw::cli
