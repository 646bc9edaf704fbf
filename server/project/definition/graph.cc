#include "server/project/definition/graph.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace ampgw::project {
namespace {

constexpr size_t kNoDepth = std::numeric_limits<size_t>::max();

// For each dataset, those that read it.
using ReaderLists = std::vector<std::vector<size_t>>;

ReaderLists ReaderListsOf(const Wanted& datasets) {
  ReaderLists readers(datasets.size());
  for (size_t index = 0; index < datasets.size(); ++index) {
    for (const WantedDependency& dependency : datasets[index].dependencies) {
      if (dependency.index) readers[*dependency.index].push_back(index);
    }
  }
  return readers;
}

// Kahn's algorithm, a level at a time.
std::vector<size_t> DepthsOf(const Wanted& datasets) {
  const ReaderLists readers = ReaderListsOf(datasets);
  std::vector<size_t> unplaced(datasets.size());
  for (const std::vector<size_t>& list : readers) {
    for (const size_t reader : list) ++unplaced[reader];
  }
  std::vector<size_t> depths(datasets.size(), kNoDepth);
  std::vector<size_t> queue;
  for (size_t index = 0; index < datasets.size(); ++index) {
    if (unplaced[index] > 0) continue;
    depths[index] = 0;
    queue.push_back(index);
  }
  for (size_t next = 0; next < queue.size(); ++next) {
    for (const size_t reader : readers[queue[next]]) {
      if (--unplaced[reader] > 0) continue;
      depths[reader] = depths[queue[next]] + 1;
      queue.push_back(reader);
    }
  }
  return depths;
}

// Each dataset without a depth reads another, so following those leads into a cycle.
void ReportCycles(const Wanted& datasets, const std::vector<size_t>& depths, Findings& findings) {
  const auto onward = [&](size_t index) -> const WantedDependency& {
    const std::vector<WantedDependency>& all = datasets[index].dependencies;
    return *std::find_if(all.begin(), all.end(), [&depths](const WantedDependency& one) {
      return one.index && depths[*one.index] == kNoDepth;
    });
  };
  std::vector<std::optional<size_t>> reached_from(datasets.size());
  for (size_t start = 0; start < datasets.size(); ++start) {
    if (depths[start] != kNoDepth) continue;
    size_t first = start;
    for (; !reached_from[first]; first = *onward(first).index) reached_from[first] = start;
    if (reached_from[first] != start) continue;
    std::string cycle = datasets[first].ref.name;
    size_t at = first;
    do {
      at = *onward(at).index;
      absl::StrAppend(&cycle, " -> ", datasets[at].ref.name);
    } while (at != first);
    findings.Error(datasets[first].At(onward(first).location), finding::kDependencyCycle,
                   absl::StrCat("its dependencies form a cycle: ", cycle));
  }
}

void SetGroups(Wanted& datasets) {
  const ReaderLists readers = ReaderListsOf(datasets);
  uint32_t group = 0;
  for (size_t start = 0; start < datasets.size(); ++start) {
    if (datasets[start].group != 0) continue;
    ++group;
    for (std::vector<size_t> open = {start}; !open.empty();) {
      const size_t index = open.back();
      open.pop_back();
      if (std::exchange(datasets[index].group, group) != 0) continue;
      open.insert(open.end(), readers[index].begin(), readers[index].end());
      for (const WantedDependency& dependency : datasets[index].dependencies) {
        if (dependency.index) open.push_back(*dependency.index);
      }
    }
  }
}

}  // namespace

Wanted InDependencyOrder(Wanted datasets, Findings& findings) {
  const std::vector<size_t> depths = DepthsOf(datasets);
  ReportCycles(datasets, depths, findings);

  std::vector<size_t> order(datasets.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&depths](size_t left, size_t right) { return depths[left] < depths[right]; });
  std::vector<size_t> new_index(datasets.size());
  for (size_t place = 0; place < order.size(); ++place) new_index[order[place]] = place;

  Wanted sorted;
  sorted.reserve(datasets.size());
  for (const size_t index : order) {
    WantedDataset& dataset = sorted.emplace_back(std::move(datasets[index]));
    if (depths[index] == kNoDepth) dataset.usable = false;
    for (WantedDependency& dependency : dataset.dependencies) {
      if (dependency.index) dependency.index = new_index[*dependency.index];
    }
  }
  SetGroups(sorted);
  return sorted;
}

}  // namespace ampgw::project
