#include "server/project/compile.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/schema.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/project/check_queries.h"
#include "server/project/definition/checks.h"
#include "server/project/writes.h"

namespace ampgw::project {
namespace {

// Amp lists no dataset that has only `dev`, so an interrupted run's name could not be found if each
// run had its own. One on another replica may therefore delete it under this one, which starts
// over.
constexpr int kMostCompilations = 5;

class Compilation {
 public:
  Compilation(Rpcs rpcs, amp::DatasetRef scratch, const Wanted& wanted, const Observed& observed,
              const v1::ProjectPlan& plan)
      : rpcs_(std::move(rpcs)),
        scratch_(std::move(scratch)),
        wanted_(wanted),
        observed_(observed),
        plan_(plan) {}

  // False if the scratch name was deleted meanwhile.
  Task<bool> Run() {
    const std::set<std::string> own = NamesOf(wanted_);
    for (int index = 0; index < plan_.datasets_size(); ++index) {
      const v1::DatasetPlan& entry = plan_.datasets(index);
      if (!WasPlanned(entry)) continue;
      std::optional<Pins> pins = ScratchPins(index);
      if (HasStep(entry, v1::PROJECT_ACTION_REGISTER)) {
        compiled[index] = std::nullopt;
        if (!pins) continue;
        if (!co_await Try(RegisterOne(index, *pins))) co_return false;
      } else {
        pinned_[index] = wanted_[index].ref.At(entry.manifest_hash());
      }
      if (!pins || !pinned_.contains(index)) continue;
      (*pins)[kSelf] = pinned_.at(index);
      const std::vector<v1::ProjectFinding> found = co_await Try(FindQueryMistakes(
          rpcs_.upstream, wanted_[index], entry.manifest_hash().empty(), *pins, own));
      errors.insert(errors.end(), found.begin(), found.end());
      // Otherwise Amp may have refused those queries unread.
      if (!co_await Try(AreLinked({{kSelf, pinned_.at(index)}}))) co_return false;
    }
    co_return true;
  }

  Compiled compiled;
  std::vector<v1::ProjectFinding> errors;

 private:
  // Unset if a source has an error.
  std::optional<Pins> ScratchPins(int index) const {
    Pins pins = PinsOf(wanted_[index], observed_, plan_);
    for (const WantedDependency& source : wanted_[index].dependencies) {
      if (!source.index) continue;
      const auto found = pinned_.find(static_cast<int>(*source.index));
      if (found == pinned_.end()) return std::nullopt;
      pins[source.alias] = found->second;
    }
    return pins;
  }

  Task<bool> AreLinked(Pins pins) const {
    for (const auto& [alias, pin] : pins) {
      if (pin.name != kScratchName) continue;
      const absl::Status found = (co_await amp::Resolve(rpcs_.upstream.Fresh(), pin)).status();
      if (absl::IsNotFound(found)) co_return false;
      co_await Try(found);
    }
    co_return true;
  }

  Task<bool> RegisterOne(int index, const Pins& pins) {
    const WantedDataset& dataset = wanted_[index];
    const absl::StatusOr<std::string> hash = co_await Register(
        rpcs_, scratch_.Dataset(), dataset, pins, plan_.datasets(index).manifest_hash());
    if (!hash.ok()) {
      if (!IsLocalFailure(hash.status())) co_return hash.status();
      const std::vector<v1::ProjectFinding> found =
          co_await Try(LocateErrors(rpcs_.upstream, dataset, pins, hash.status()));
      errors.insert(errors.end(), found.begin(), found.end());
      co_return co_await AreLinked(pins);
    }
    const auto described = co_await amp::DescribeDataset(rpcs_.upstream, scratch_.At(*hash));
    if (absl::IsNotFound(described.status())) co_return false;
    compiled[index] = (co_await Try(described))->message.tables();
    pinned_[index] = scratch_.At(*hash);
    co_return true;
  }

  const Rpcs rpcs_;
  const amp::DatasetRef scratch_;
  const Wanted& wanted_;
  const Observed& observed_;
  const v1::ProjectPlan& plan_;
  // By index, the name and hash under which Amp has each dataset's new content.
  std::map<int, amp::DatasetRef> pinned_;
};

absl::Status ScratchInUse(const amp::Upstream& upstream, const amp::DatasetRef& scratch,
                          absl::string_view why) {
  return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kScratchInUse,
      absl::StrCat("compiling needs the name ", scratch.Dataset(), ", but ", why));
}

Task<Compiled> CompileUnder(Rpcs rpcs, amp::DatasetRef scratch, const Wanted& wanted,
                            const Observed& observed, const v1::ProjectPlan& plan,
                            Findings& findings) {
  for (int attempt = 0; attempt < kMostCompilations; ++attempt) {
    Compilation compilation(rpcs, scratch, wanted, observed, plan);
    if (!co_await Try(compilation.Run())) continue;
    for (const v1::ProjectFinding& error : compilation.errors) {
      findings.Error({error.dataset(), error.location()}, error.reason(), error.message());
    }
    co_return std::move(compilation.compiled);
  }
  co_return ScratchInUse(rpcs.upstream, scratch, "other plans keep deleting it: try again");
}

}  // namespace

Task<Compiled> Compile(Rpcs rpcs, const Wanted& wanted, const Observed& observed,
                       const v1::ProjectPlan& plan, Findings& findings) {
  const amp::DatasetRef scratch{plan.namespace_(), kScratchName, ""};
  const operations::Lock lock = co_await Try(rpcs.operation.LockDataset(rpcs.upstream, scratch));
  const auto left = co_await amp::ListVersions(rpcs.upstream, scratch);
  if (!absl::IsNotFound(left.status())) co_await Try(left.status());
  const auto has_job = [&](const std::string& hash) {
    return observed.held.OwnSyncJob(scratch.At(hash)) != nullptr;
  };
  if ((left.ok() && !(*left)->versions().empty()) ||
      std::ranges::any_of(observed.held.HashesOf(scratch.Dataset()), has_job)) {
    co_return ScratchInUse(rpcs.upstream, scratch, "it has a version or a job: retire it");
  }

  absl::StatusOr<Compiled> compiled =
      co_await CompileUnder(rpcs, scratch, wanted, observed, plan, findings);
  const auto registers = [](const v1::DatasetPlan& one) {
    return HasStep(one, v1::PROJECT_ACTION_REGISTER);
  };
  if (left.ok() || std::ranges::any_of(plan.datasets(), registers)) {
    // Not through DeleteDataset, which needs `admin`.
    const absl::Status deleted = co_await amp::DeleteDataset(rpcs.Detached().upstream, scratch);
    if (compiled.ok()) co_await Try(deleted);
  }
  co_return compiled;
}

}  // namespace ampgw::project
