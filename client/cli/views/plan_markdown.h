#pragma once

#include "amp/gateway/v1/project_service.pb.h"
#include "client/cli/views/format.h"

namespace ampgw::cli {

// A plan as a pull request's comment, within GitHub's 65,536 characters. Whatever users or Amp
// wrote stands in code, where it can be no link, mention or HTML.
Lines PlanMarkdown(const v1::ProjectPlan& plan);

}  // namespace ampgw::cli
