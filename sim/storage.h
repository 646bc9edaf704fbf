#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "sim/names.h"

namespace ampsim {

// Data belongs to a manifest's hash and a table's name, whichever dataset wrote it.
using TableKey = std::pair<std::string, std::string>;

struct BlockRange {
  uint64_t first = 0;
  uint64_t last = 0;  // Inclusive.
  absl::Time last_block_time;
  int64_t files = 1;

  uint64_t Blocks() const { return last - first + 1; }
  uint64_t Bytes() const { return files * 1800 + Blocks() * 150; }
};

struct DataFile {
  int64_t id = 0;
  BlockRange range;
  absl::Time created_at;
  bool superseded = false;
};

// One storage location of a table.
struct Revision {
  // The lowest run of blocks from `first` to `last` that the table lacks.
  std::optional<BlockRange> FirstGap(uint64_t first, uint64_t last) const;
  // The unbroken range from the earliest block, which is all that progress and readers see. Null
  // until the table covers its start block.
  const BlockRange* SyncedRange() const {
    return ranges.empty() || ranges.front().first > start_block ? nullptr : &ranges.front();
  }
  // Forgets `block` and all above it.
  void RewindFrom(uint64_t block);
  std::string Url() const { return "file:///amp/data/" + path + "/"; }

  int64_t id = 0;
  std::string path;
  Reference dataset;  // By hash.
  std::string table;
  std::string network;
  int64_t writer = 0;              // A job, or 0.
  std::vector<BlockRange> ranges;  // Ascending, with a gap between any two.
  std::vector<DataFile> files;     // By id.
  uint64_t start_block = std::numeric_limits<uint64_t>::max();  // Of a raw table's dataset.
};

// Table revisions and their files.
struct Storage {
  // The revision at `wanted.path`, which is created unless the path is known.
  Revision& Register(Revision wanted);
  // Its files stay in the object store, and come back when the path is registered again.
  void Unregister(int64_t id);
  // `range` must not overlap the revision's ranges.
  void Write(Revision& revision, const BlockRange& range, absl::Time now);

  // Amp lists a table under the name of each dataset that made or restored it, and changes it only
  // under such a name. The dataset is by hash.
  bool IsListed(const Reference& dataset, const std::string& table) const;
  // Lists the table under that name, with the active revision `id`, or with none for 0.
  void SetActive(const Reference& dataset, const std::string& table, int64_t id);
  void DeactivateUnderEveryName(const TableKey& table);

  // Each gives null when there is none.
  Revision* Find(int64_t id);
  Revision* Active(const TableKey& table);
  // The last path under `prefix` that holds files, registered or not.
  const Revision* NewestInObjectStore(const std::string& prefix) const;

  bool IsActive(const Revision& revision) const;

  std::map<int64_t, Revision> revisions;
  std::map<TableKey, std::map<std::string, int64_t>> listed;  // Active revisions, by dataset.
  std::map<TableKey, int64_t> active;  // The one of them that jobs use; 0 if there is none.
  std::map<std::string, Revision> unregistered;  // By path.
  int64_t last_revision_id = 0;
  int64_t last_file_id = 0;
};

}  // namespace ampsim
