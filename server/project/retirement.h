// What retiring a revision removes, and whether it may. It makes no request.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "amp/gateway/v1/project_service.pb.h"
#include "server/inventory/inventory.h"

namespace ampgw::project {

// To ask, set `pinned`, `versions` and `with_dataset`. The rest is decided.
struct Retirement : inventory::Deletions {
  // Null unless the dataset's own job is among `jobs`.
  const v1::Job* sync_job() const;

  // The whole dataset goes, so `latest` is no obstacle, and nor are its own revisions as readers.
  bool with_dataset = false;
  // No other version of the dataset holds the manifest, so its jobs go too.
  bool whole = true;
  // The name that takes the job over, with the hash.
  std::optional<amp::DatasetRef> heir = {};
  // As in RetireDatasetResponse.
  std::vector<std::string> notes = {};
};

// `held` has its readers, and with `delete_data` its tables and unlisted holders. `asked` may be an
// earlier decision, whose job has been stopped since. An error's message gives only the cause.
absl::StatusOr<Retirement> DecideRetirement(const inventory::Inventory& held,
                                            const call::Caller& caller, const Retirement& asked,
                                            bool delete_data);

// The same for each in turn, as if those before it that may go had gone.
std::vector<absl::StatusOr<Retirement>> DecideRetirements(inventory::Inventory held,
                                                          const call::Caller& caller,
                                                          const std::vector<Retirement>& asked,
                                                          bool delete_data);

// The order in which they can be retired.
void SortReadersFirst(const inventory::Inventory& held, std::vector<Retirement>& all);

// PLAN_CHANGED if `now` would remove or start anything that `named` does not.
absl::Status CheckWithin(const Retirement& now, const Retirement& named);

// Text that changes when what it removes or starts does.
std::string Summary(const Retirement& retirement);

// With the sizes that the latest reading has.
google::protobuf::RepeatedPtrField<v1::RetiredTable> DescribeTables(
    const inventory::Inventory& held, const Retirement& retirement);

}  // namespace ampgw::project
