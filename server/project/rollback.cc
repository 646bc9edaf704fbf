#include "server/project/rollback.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"
#include "server/amp/rules/version.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/project/export.h"

namespace ampgw::project {
namespace {

struct WayBack {
  // The version that `latest` is.
  amp::DatasetRef from;
  std::string from_hash;
  // Both are empty for a reader that must be built again.
  std::string to_version = {};
  std::string to_hash = {};
};

// By `namespace/name`.
using WaysBack = std::map<std::string, WayBack>;

// The highest version below `latest` with other content that `fits`.
template <typename Fits>
WayBack FindWayBack(const inventory::Inventory& held, const amp::DatasetRef& latest, Fits fits) {
  WayBack way{latest, held.HashOf(latest)};
  for (const v1::DatasetVersion& one : held.VersionsOf(latest.Dataset()).versions()) {
    if (amp::VersionSortKey(one.version()) < amp::VersionSortKey(latest.revision) &&
        one.manifest_hash() != way.from_hash && fits(one.manifest_hash())) {
      return {latest, way.from_hash, one.version(), one.manifest_hash()};
    }
  }
  return way;
}

// Null unless `source` is a manifest that gives way.
const WayBack* WayOf(const WaysBack& ways, const amp::DatasetRef& source) {
  const auto way = ways.find(source.Dataset());
  return way != ways.end() && way->second.from_hash == source.revision ? &way->second : nullptr;
}

// A reader's earlier manifest will do if it reads what comes back, and no other source goes back
// with it.
bool ReadsWhatComesBack(const inventory::Inventory& held, const WaysBack& ways,
                        const std::string& current, const std::string& earlier) {
  std::map<std::string, std::string> kept;
  for (const auto& [alias, source] : held.SourcesOf(current))
    kept.emplace(source.Dataset(), source.revision);
  bool reads_one = false;
  for (const auto& [alias, source] : held.SourcesOf(earlier)) {
    if (const auto way = ways.find(source.Dataset()); way != ways.end()) {
      if (way->second.to_hash != source.revision) return false;
      reads_one = true;
    } else if (const auto same = kept.find(source.Dataset()); same != kept.end()) {
      if (same->second != source.revision) return false;
    }
  }
  return reads_one;
}

void AddReaders(const inventory::Inventory& held, const Exported& latest, WaysBack& ways) {
  std::vector<amp::DatasetRef> roots;
  std::multimap<std::string, amp::DatasetRef> by_hash;
  for (const auto& [name, version] : latest) {
    roots.push_back(version.At(held.HashOf(version)));
    by_hash.emplace(roots.back().revision, version);
  }
  for (const amp::DatasetRef& manifest : held.SourcesFirst(roots)) {
    const std::string& hash = manifest.revision;
    const auto gives_way = [&](const auto& source) { return WayOf(ways, source.second); };
    if (std::ranges::none_of(held.SourcesOf(hash), gives_way)) continue;
    for (auto [reader, end] = by_hash.equal_range(hash); reader != end; ++reader) {
      const auto fits = [&](const std::string& earlier) {
        return ReadsWhatComesBack(held, ways, hash, earlier);
      };
      ways.emplace(reader->second.Dataset(), FindWayBack(held, reader->second, fits));
    }
  }
}

// Whose options to deploy with. The job that gives way may have failed, or the other been stopped.
const v1::Job* JobToCopy(const inventory::Inventory& held, const WayBack& way) {
  const v1::Job* earlier = held.WriterOf(way.to_hash);
  const v1::Job* current = held.WriterOf(way.from_hash);
  return current == nullptr || (earlier != nullptr && amp::IsMeantToRun(*earlier)) ? earlier
                                                                                   : current;
}

absl::StatusOr<WayBack> FirstWayBack(const amp::Upstream& upstream,
                                     const inventory::Inventory& held, const Exported& latest,
                                     const amp::DatasetRef& target) {
  const auto missing = [&](absl::string_view why) {
    return upstream.Error(absl::StatusCode::kNotFound, reason::kDatasetNotFound, why);
  };
  const auto served = latest.find(target.Dataset());
  if (served == latest.end()) return missing(target.Dataset() + " has no version");
  WayBack way = FindWayBack(held, served->second, [](const std::string&) { return true; });
  if (target.revision.empty()) {
    if (!way.to_hash.empty()) return way;
    return missing(absl::StrCat(target.Dataset(), " has no version below ", way.from.revision,
                                " with other content. If it was retired, apply that commit of the "
                                "project again, with higher versions"));
  }
  way.to_version = target.revision;
  way.to_hash = held.HashOf(target);
  if (way.to_hash.empty()) return missing(absl::StrCat("there is no ", target.ToString()));
  if (way.to_hash != way.from_hash) return way;
  return call::InvalidRequest(absl::StrCat("latest has the content of ", target.ToString()));
}

}  // namespace

Task<v1::ExportProjectResponse> ExportRollback(amp::Upstream upstream, std::string ns,
                                               std::string dataset) {
  upstream = upstream.Fresh();
  const amp::DatasetRef target = co_await Try(
      amp::ParseDataset(absl::StrCat(ns, "/", dataset), amp::RevisionRule::kVersionOrNone));
  inventory::Loader loader;
  const inventory::Inventory& held = loader.held();
  const Exported latest = co_await Try(ReadLatest(loader, upstream, ns));
  WaysBack ways = {{target.Dataset(), co_await Try(FirstWayBack(upstream, held, latest, target))}};
  std::vector<amp::DatasetRef> manifests;
  for (const auto& [name, version] : latest) {
    for (const v1::DatasetVersion& one : held.VersionsOf(name).versions())
      manifests.push_back(version.At(one.manifest_hash()));
  }
  co_await Try(loader.ReadSources(upstream, std::move(manifests)));
  co_await Try(async::RunOffLoop(upstream.scheduler(), [&] { AddReaders(held, latest, ways); }));

  v1::ExportProjectResponse response;
  response.set_controller(upstream.name());
  response.mutable_project()->set_namespace_(ns);
  const auto is_own = [&](const amp::DatasetRef& source) {
    const auto way = ways.find(source.Dataset());
    const std::string hash = held.HashOf(source);
    return way != ways.end() && !hash.empty() &&
           (hash == way->second.from_hash || hash == way->second.to_hash);
  };
  std::vector<Task<void>> reads;
  for (const auto& [name, way] : ways) {
    const std::string& hash = way.to_hash.empty() ? way.from_hash : way.to_hash;
    v1::ProjectDataset& one = *response.mutable_project()->add_datasets();
    one.set_name(way.from.name);
    one.set_version(way.from.revision);
    reads.push_back(ExportContent(upstream, way.from.At(hash), is_own, one));
    v1::RolledBack& told = *response.add_rolled_back();
    told.set_dataset(name);
    told.set_to_version(way.to_version);
    const auto before = co_await Try(inventory::ContentOf(upstream, way.from.At(way.from_hash)));
    const auto after = co_await Try(inventory::ContentOf(upstream, way.from.At(hash)));
    if (after->has_tables_to_fill())
      ExportDeploy(JobToCopy(held, way), upstream.call.caller(), one);
    for (std::string& change : amp::Differences(*before, *after))
      told.add_changes(std::move(change));
    const auto sources = held.SourcesOf(way.from_hash);
    for (const auto& [alias, source] : held.SourcesOf(hash)) {
      const auto was = sources.find(alias);
      if (was != sources.end() && (was->second.revision == source.revision || is_own(source)))
        continue;
      const std::vector<std::string> versions = held.VersionsHolding(source);
      told.add_changes(absl::StrCat("dependencies.", alias, " must be ",
                                    (versions.empty() ? source : source.At(versions[0])).ToString(),
                                    ", unless that dataset goes back too"));
    }
  }
  co_await Try(inventory::RunReads(std::move(reads)));
  co_return response;
}

}  // namespace ampgw::project
