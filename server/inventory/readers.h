// Who reads what. A reader is a dataset that is published or has a job, under any name and at any
// distance: Amp needs the version of every ancestor at each query, and at each start of a job.
// Nothing from here may reach a caller unless it may read that dataset.
#pragma once

#include <string>
#include <vector>

#include "server/inventory/inventory.h"

namespace ampgw::inventory {

struct Reader {
  // With its highest version, or else its hash.
  amp::DatasetRef name;
  std::string hash;
  // Its own, in any status, or null. It points into the inventory.
  const v1::Job* job = nullptr;
  // The dependency on what was asked about. Another manifest's, unless it reads that directly.
  Link link = {};
};

// The names under which the manifest itself is published or has a job.
std::vector<Reader> UsersOf(const Inventory& held, const std::string& hash);

enum class Reach {
  kAll,
  // It does not look behind a reader, so it finds one if there is any.
  kNearest,
};

// Those that depend on one of `links`, nearest first. Revisions of the dataset `ignored` count only
// for what reads them.
std::vector<Reader> FindReaders(const Inventory& held, std::vector<Link> links, Reach reach,
                                const std::string& ignored = "");

// Those whose queries or jobs need this table revision. A job keeps the revisions that were active
// when it started, so it may need an inactive one.
std::vector<Reader> ReadersOfTable(const Inventory& held, const v1::Revision& table, Reach reach);

// No job writes it, no name serves it, and nothing reads it.
bool IsUnused(const Inventory& held, const v1::Revision& table);

}  // namespace ampgw::inventory
