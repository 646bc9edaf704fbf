// Paged lists of the whole fleet. A page speaks for every key from the last page's end to its own:
// a row that it leaves out is a claim that there is none.
#include <set>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "tests/simulation/reads.h"

namespace ampgw::simulation {
namespace {

// One page's rows by their keys, and the keys that it covers.
template <typename Key, typename Row>
struct Page {
  bool Covers(const Key& key) const {
    return (!after || key > *after) && (last || (!rows.empty() && key <= rows.rbegin()->first));
  }
  const Row* Find(const Key& key) const { return rows.contains(key) ? rows.at(key) : nullptr; }

  std::optional<Key> after;
  bool last = false;
  std::map<Key, const Row*> rows = {};
};

struct DatasetList {
  using Request = v1::ListDatasetsRequest;
  using Response = v1::ListDatasetsResponse;
  using Row = v1::DatasetSummary;
  using Key = std::pair<std::string, std::string>;

  static const auto& RowsOf(const Response& response) { return response.datasets(); }
  static Key KeyOf(const Row& row) {
    return {row.namespace_() + "/" + row.name(), row.controller()};
  }

  static void CheckRows(Cluster& cluster, const Rpc& rpc, const Request&,
                        const Page<Key, Row>& page, const Installation& amp, bool stale) {
    for (const char* dataset : kDatasets) {
      if (!page.Covers({dataset, amp.name()})) continue;
      std::set<std::string> listed;
      if (const Row* row = page.Find({dataset, amp.name()})) {
        listed.insert(row->versions().begin(), row->versions().end());
      }
      CheckCachedAnswer(cluster, rpc, amp, dataset, stale, [&listed](const Tags& tags) {
        return std::equal(
            listed.begin(), listed.end(), tags.versions.begin(), tags.versions.end(),
            [](const auto& version, const auto& tag) { return version == tag.first; });
      });
    }
  }
};

struct JobList {
  using Request = v1::ListJobsRequest;
  using Response = v1::ListJobsResponse;
  using Row = v1::Job;
  using Key = std::pair<std::string, int64_t>;

  static const auto& RowsOf(const Response& response) { return response.jobs(); }
  static Key KeyOf(const Row& row) { return {row.controller(), -row.id()}; }

  static void CheckRows(Cluster& cluster, const Rpc& rpc, const Request& request,
                        const Page<Key, Row>& page, const Installation& amp, bool) {
    for (const auto& [id, states] : amp.history().states_by_id) {
      if (!page.Covers({amp.name(), -id})) continue;
      const Row* row = page.Find({amp.name(), -id});
      if (row != nullptr) CheckDatasetOf(cluster, rpc, amp, *row);
      CheckJobAnswer(cluster, rpc, amp, id, [&](const JobState& state) {
        const bool wanted = state.exists() && (request.include_settled() || !state.settled());
        return row == nullptr ? !wanted : wanted && state.Is(*row);
      });
    }
  }
};

// A caller on its way through the pages. It is copied from each to the next.
template <typename List>
struct Lister {
  void Ask() const {
    cluster->Unary<typename List::Response>(cluster->AnyReplica(), request, /*no_cache=*/false,
                                            *this);
  }

  void operator()(const Rpc& rpc, const typename List::Response& response) {
    cluster->ExpectAnswer(rpc, nullptr);
    if (!rpc.call->status().ok()) return;
    Page<typename List::Key, typename List::Row> page{after, response.next_page_token().empty()};
    for (const typename List::Row& row : List::RowsOf(response)) {
      const typename List::Key key = List::KeyOf(row);
      page.rows[key] = &row;
      cluster->checker.Expect(
          "page-order", (!after || key > *after) && std::ssize(page.rows) <= request.page_size(),
          rpc.name, " has a row out of order, again, or beyond its size");
      after = key;
    }
    for (const Installation& amp : cluster->amps) CheckPart(rpc, response, page, amp);
    if (page.last) return;
    request.set_page_token(response.next_page_token());
    cluster->Later(cluster->random.Millis(0, 700), [next = *this] { next.Ask(); });
  }

  void CheckPart(const Rpc& rpc, const typename List::Response& response,
                 const Page<typename List::Key, typename List::Row>& page,
                 const Installation& amp) {
    const auto note =
        std::find_if(response.unreachable().begin(), response.unreachable().end(),
                     [&amp](const v1::Unreachable& one) { return one.controller() == amp.name(); });
    const bool noted = note != response.unreachable().end();
    const bool missing = noted && !note->served_stale();
    if (missed.contains(amp.name())) {
      cluster->checker.Expect("missed-stays-missed", missing, rpc.name, " forgot ", amp.name());
    }
    if (amp.DownThroughout(began_at - kTtl)) {
      cluster->checker.Expect("partial-lists-say-so", noted, rpc.name, " hides that ", amp.name(),
                              " is down");
    }
    if (missing) {
      missed.insert(amp.name());
    } else {
      List::CheckRows(*cluster, rpc, request, page, amp, /*stale=*/noted);
    }
  }

  Cluster* cluster;
  typename List::Request request;
  absl::Time began_at = cluster->Now();
  std::optional<typename List::Key> after = {};
  std::set<std::string> missed = {};
};

}  // namespace

void ListDatasets(Cluster& cluster) {
  v1::ListDatasetsRequest request;
  request.set_page_size(static_cast<int>(cluster.random.Between(1, 6)));
  Lister<DatasetList>{&cluster, request}.Ask();
}

void ListJobs(Cluster& cluster) {
  v1::ListJobsRequest request;
  request.set_page_size(static_cast<int>(cluster.random.Between(2, 8)));
  request.set_include_settled(cluster.random.Percent(50));
  Lister<JobList>{&cluster, request}.Ask();
}

}  // namespace ampgw::simulation
