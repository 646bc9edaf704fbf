#pragma once

// The catalog's stream, as people read it.

#include "amp/gateway/v1/dataset_service.pb.h"
#include "client/cli/views/format.h"

namespace ampgw::cli {

// An indented line for each difference.
Lines SchemaDiffLines(const v1::SchemaDiff& diff);

// One line for a dataset of the snapshot. For a change, one for each event, and below it one for
// each difference in the schema.
Lines DatasetChangeLines(const v1::DatasetChange& change);

}  // namespace ampgw::cli
