// Whether a dataset's version fits its change. It makes no request.
#pragma once

#include "server/project/observed.h"

namespace ampgw::project {

// Sets `compatibility` and `suggested_version`, from the plan's steps and `schema_diff`.
void JudgeVersion(const WantedDataset& wanted, const Observed& observed, bool replace,
                  Findings& findings, v1::DatasetPlan& plan);

}  // namespace ampgw::project
