#include "server/watch/catalog_feed.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "diff/dataset_diff.h"
#include "server/amp/datasets.h"
#include "server/amp/schema.h"
#include "server/async/when_all.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::watch {
namespace {

// Datasets that the sweep reads in each poll interval.
constexpr size_t kSweptDatasets = 10;
// So that a large new snapshot holds up other readers' changes for only a moment.
constexpr size_t kMostDatasetsInARound = 100;

amp::DatasetRef RefOfDataset(const std::string& dataset) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(dataset, absl::MaxSplits('/', 1));
  return {parts.first, parts.second, ""};
}

std::string VersionNames(const v1::DatasetState& state) {
  return absl::StrJoin(state.versions(), " ", [](std::string* names, const auto& version) {
    names->append(version.version());
  });
}

call::Bytes PieceOf(v1::DatasetChange change) {
  v1::WatchDatasetsResponse piece;
  *piece.add_changes() = std::move(change);
  return call::Serialize(piece);
}

call::Bytes SnapshotPiece(const v1::DatasetState& state) {
  v1::DatasetChange change;
  *change.mutable_dataset() = state;
  return PieceOf(std::move(change));
}

bool ConcernsTheController(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsUnauthenticated(error) || absl::IsCancelled(error) ||
         call::HasReason(error, reason::kControllerBusy);
}

}  // namespace

CatalogFeed::CatalogFeed(const amp::Upstream& upstream, std::shared_ptr<PollContext> context)
    : Feed(upstream, std::move(context), "datasets") {
  on_write_ = upstream.controller->OnWrite([this] {
    const std::string& dataset = this->upstream().controller->written_dataset();
    if (dataset.empty() || !wanted_.Has(dataset)) return;
    polled_[dataset].due = Due::kWritten;
    PollSoon();
  });
  const auto note_breaker = [this] {
    const std::optional<v1::ControllerOutage> down = this->upstream().controller->outage();
    this->context().down = down ? std::make_shared<const v1::ControllerOutage>(*down) : nullptr;
  };
  on_breaker_change_ = upstream.controller->OnOutageChange([this, note_breaker] {
    note_breaker();
    OutageChanged();
  });
  note_breaker();
  PollSoon();
}

bool CatalogFeed::HasBacklogFor(const DatasetFilter& filter) const {
  return std::any_of(backlog_.begin(), backlog_.end(),
                     [&filter](const std::string& dataset) { return filter.Sees(dataset); });
}

bool CatalogFeed::LacksRowFor(const DatasetFilter& filter) const {
  return std::any_of(polled_.begin(), polled_.end(), [&](const auto& entry) {
    const auto& [dataset, polled] = entry;
    return !polled.answered && filter.Sees(dataset) &&
           (failures_.contains(dataset) || polled.doubted_since != absl::InfiniteFuture());
  });
}

Outage CatalogFeed::OutageFor(const DatasetFilter& filter) const {
  if (outage()) return outage();
  for (const auto* outages : {&failures_, &kept_outages_}) {
    for (const auto& [dataset, shown] : *outages) {
      if (filter.Sees(dataset)) return shown;
    }
  }
  return nullptr;
}

Task<void> CatalogFeed::Read() {
  log_.Trim(options(), scheduler().Now());
  ForgetUnwanted();
  for (const auto& [dataset, readers] : wanted_.named()) polled_.try_emplace(dataset);
  // A sweep of a few covers them all, and a token for one namespace may be refused the list.
  if (!wanted_.only_named() || wanted_.named().size() > kSweptDatasets) {
    NoteList(co_await Try(amp::ReadDatasetList(upstream())));
  }
  const bool had_backlog = !backlog_.empty();
  std::vector<std::string> datasets = ChooseReads();
  std::vector<Task<void>> reads;
  reads.reserve(datasets.size());
  for (std::string& dataset : datasets) reads.push_back(PollDataset(std::move(dataset)));
  const std::vector<absl::Status> outcomes =
      co_await Try(async::WhenAll(std::move(reads), amp::kRequestsPerCall));
  for (const absl::Status& outcome : outcomes) co_await Try(outcome);
  Answered(asked());
  if (had_backlog) Changed();
  if (!backlog_.empty()) PollSoon();
  co_return absl::OkStatus();
}

void CatalogFeed::ForgetUnwanted() {
  std::erase_if(polled_, [this](const auto& entry) {
    const auto& [dataset, polled] = entry;
    const bool gone = polled.due == Due::kNo && polled.listed.empty() &&
                      !log_.rows().contains(dataset) && !wanted_.named().contains(dataset);
    if (wanted_.Has(dataset) && !gone) return false;
    log_.rows().erase(dataset);
    if (failures_.erase(dataset) + kept_outages_.erase(dataset) > 0) Changed();
    return true;
  });
}

void CatalogFeed::NoteList(const v1::ListDatasetsResponse& list) {
  std::map<std::string, std::string> listed;
  for (const v1::DatasetSummary& summary : list.datasets()) {
    std::string dataset = absl::StrCat(summary.namespace_(), "/", summary.name());
    if (!wanted_.Has(dataset)) continue;
    if (!polled_.contains(dataset)) {
      // Its name goes into URLs.
      if (!amp::ParseDataset(dataset, amp::RevisionRule::kNone).ok()) continue;
      polled_.try_emplace(dataset);
    }
    listed.emplace(std::move(dataset), absl::StrJoin(summary.versions(), " "));
  }
  for (auto& [dataset, polled] : polled_) {
    std::string& versions = listed[dataset];
    const auto row = log_.rows().find(dataset);
    // One that fails, or is doubted, is read again in its own time.
    const bool row_differs = row != log_.rows().end() && !failures_.contains(dataset) &&
                             polled.doubted_since == absl::InfiniteFuture() &&
                             VersionNames(row->second.state) != versions;
    if (polled.due == Due::kNo && (row_differs || versions != polled.listed)) {
      polled.due = Due::kChanged;
    }
    polled.listed = std::move(versions);
  }
}

std::vector<std::string> CatalogFeed::ChooseReads() {
  const absl::Time now = scheduler().Now();
  std::vector<std::pair<Due, std::string>> due;
  for (auto& [dataset, polled] : polled_) {
    if (now - polled.doubted_since >= options().deletion_grace && !failures_.contains(dataset)) {
      polled.due = std::min(polled.due, Due::kChanged);
    }
    if (polled.due != Due::kNo) due.emplace_back(polled.due, dataset);
  }
  std::sort(due.begin(), due.end());
  std::vector<std::string> reads;
  backlog_.clear();
  for (auto& [why, dataset] : due) {
    (reads.size() < kMostDatasetsInARound ? reads : backlog_).push_back(std::move(dataset));
  }
  // Early rounds do not speed the sweep up.
  if (now >= next_sweep_at_) {
    next_sweep_at_ = now + options().poll_interval;
    AddSweep(/*failing=*/false, reads);
    AddSweep(/*failing=*/true, reads);
  }
  return reads;
}

void CatalogFeed::AddSweep(bool failing, std::vector<std::string>& reads) const {
  std::vector<std::pair<Tick, const std::string*>> oldest;
  for (const auto& [dataset, polled] : polled_) {
    if (polled.due == Due::kNo && failures_.contains(dataset) == failing) {
      oldest.emplace_back(polled.asked, &dataset);
    }
  }
  const auto end = oldest.begin() + static_cast<ptrdiff_t>(std::min(oldest.size(), kSweptDatasets));
  std::partial_sort(oldest.begin(), end, oldest.end());
  for (auto at = oldest.begin(); at != end; ++at) reads.push_back(*at->second);
}

Task<void> CatalogFeed::PollDataset(std::string dataset) {
  Polled& polled = polled_.at(dataset);
  // Cleared first, so that a write during the request makes it due again.
  const Due due = std::exchange(polled.due, Due::kNo);
  polled.asked = NextTick();
  const absl::Status outcome = co_await ReadAndPublish(dataset, due == Due::kWritten);
  if (ConcernsTheController(outcome)) {
    polled.due = std::min(polled.due, due);
    co_return outcome;
  }
  ExpectAnswer();
  if (outcome.ok()) {
    const bool believed = polled.doubted_since == absl::InfiniteFuture();
    if (believed) {
      if (!std::exchange(polled.answered, true)) Changed();
      if (kept_outages_.erase(dataset) > 0) Changed();
    } else if (Outage shown = failures_.contains(dataset) ? failures_.at(dataset) : outage()) {
      kept_outages_.emplace(dataset, std::move(shown));
    }
    if (failures_.erase(dataset) > 0) Changed();
  } else if (!failures_.contains(dataset)) {
    failures_.emplace(dataset, NewOutage(upstream(), outcome.message()));
    Changed();
  }
  co_return absl::OkStatus();
}

Task<void> CatalogFeed::ReadAndPublish(std::string dataset, bool written) {
  const amp::DatasetRef ref = RefOfDataset(dataset);
  const auto row = log_.rows().find(dataset);
  const v1::DatasetState known = row == log_.rows().end() ? v1::DatasetState() : row->second.state;
  const v1::DatasetState state = co_await Try(amp::ReadDatasetState(upstream(), ref, known));

  // A lagging replica looks like a deletion, or like a `latest` that stayed behind. So those must
  // last before they count.
  Polled& polled = polled_.at(dataset);
  const bool torn = diff::MayBeTorn(state, known);
  if (torn || (!written && diff::MayBeOlder(state, known))) {
    polled.doubted_since = std::min(polled.doubted_since, scheduler().Now());
    if (scheduler().Now() - polled.doubted_since < options().deletion_grace) {
      if (torn) polled.due = std::min(polled.due, written ? Due::kWritten : Due::kChanged);
      co_return absl::OkStatus();
    }
  }
  v1::DatasetChange change = diff::DiffDatasets(known, state);
  for (v1::DatasetEvent& event : *change.mutable_events()) {
    if (!diff::NeedsSchemaDiff(event)) continue;
    *event.mutable_schema_diff() = co_await Try(amp::DiffManifests(
        upstream(), ref.At(event.previous_manifest_hash()), ref.At(event.manifest_hash())));
  }
  polled.doubted_since = absl::InfiniteFuture();
  if (!change.events().empty()) {
    Publish(dataset, std::move(change));
  } else if (row != log_.rows().end() && state.SerializeAsString() != known.SerializeAsString()) {
    // Only its times differ.
    row->second = {state, SnapshotPiece(state), row->second.changed};
  }
  co_return absl::OkStatus();
}

void CatalogFeed::Publish(const std::string& dataset, v1::DatasetChange change) {
  // First, so that no read gives the older state once a reader knows the newer.
  amp::ForgetDataset(upstream(), RefOfDataset(dataset));
  if (change.deleted()) {
    log_.rows().erase(dataset);
  } else {
    log_.rows()[dataset] = {change.dataset(), SnapshotPiece(change.dataset()), log_.end()};
  }
  log_.Append({dataset, PieceOf(std::move(change))}, scheduler().Now());
  Changed();
}

}  // namespace ampgw::watch
