// Whether a dataset's version fits its change. It makes no request.
#pragma once

#include <optional>
#include <string>

#include "server/project/observed.h"

namespace ampgw::project {

// The version that a change is judged against: the one that gives way or, since a pre-release
// promises nothing, the release before that. Empty if there is none.
std::string LastRelease(const inventory::Inventory& held, const v1::DatasetPlan& plan);

// Sets `compatibility` and `suggested_version`, from the plan's steps and `schema_diff`.
// `since_release` is unset while the new tables are not known. If no version gives way, it is the
// change from `latest`.
void JudgeVersion(const WantedDataset& wanted, const inventory::Inventory& held,
                  const std::optional<v1::SchemaDiff>& since_release, bool replace,
                  Findings& findings, v1::DatasetPlan& plan);

}  // namespace ampgw::project
