// One controller's datasets under one credential: their states, and a log of their changes.
//
// Each round lists the datasets, and reads those whose versions differ from what is known or that a
// write through this gateway touched. The list has no hashes, so a sweep reads a few others too.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/watch/change_log.h"
#include "server/watch/dataset_filter.h"
#include "server/watch/feed.h"

namespace ampgw::watch {

class CatalogFeed : public Feed {
 public:
  // Each piece is a WatchDatasetsResponse with one change. The key is `namespace/name`.
  struct Row {
    v1::DatasetState state;
    call::Bytes piece;
    uint64_t changed = 0;
  };
  struct Change {
    std::string dataset;
    call::Bytes piece;
  };
  using Log = ChangeLog<std::string, Row, Change>;

  CatalogFeed(const amp::Upstream& upstream, std::shared_ptr<PollContext> context);

  // Only these are polled. A filter that was added is covered from the next round on.
  WantedDatasets& wanted() { return wanted_; }
  Log& log() { return log_; }

  // Whether the last round left a dataset of this reader's to the next one.
  bool HasBacklogFor(const DatasetFilter& filter) const;
  // Whether every read of one of them has so far failed or been doubted, so the rows may lack it.
  bool LacksRowFor(const DatasetFilter& filter) const;
  // outage(), or else Amp's failure to give one of them.
  Outage OutageFor(const DatasetFilter& filter) const;

 private:
  // Why a dataset is read, the most urgent first.
  enum class Due { kWritten, kChanged, kNew, kNo };

  // How polling one dataset stands. It may have no row: it can be named before it exists.
  struct Polled {
    Due due = Due::kNew;
    // Its versions in Amp's last list.
    std::string listed;
    Tick asked = 0;
    bool answered = false;
    // Since when Amp's answers have looked torn, or older than the row.
    absl::Time doubted_since = absl::InfiniteFuture();
  };

  Task<void> Read() override;
  absl::Duration Period() const override { return options().poll_interval; }

  void ForgetUnwanted();
  void NoteList(const v1::ListDatasetsResponse& list);
  // The datasets to read in this round. It sets `backlog_`.
  std::vector<std::string> ChooseReads();
  void AddSweep(bool failing, std::vector<std::string>& reads) const;
  // An error only if it concerns the whole controller.
  Task<void> PollDataset(std::string dataset);
  Task<void> ReadAndPublish(std::string dataset, bool written);
  void Publish(const std::string& dataset, v1::DatasetChange change);

  WantedDatasets wanted_;
  Log log_;
  std::map<std::string, Polled> polled_;
  std::map<std::string, Outage> failures_;
  // An outage goes on for a dataset whose first state after it is still doubted.
  std::map<std::string, Outage> kept_outages_;
  std::vector<std::string> backlog_;
  absl::Time next_sweep_at_ = absl::InfinitePast();
  async::Subscription on_write_;
  async::Subscription on_breaker_change_;
};

}  // namespace ampgw::watch
