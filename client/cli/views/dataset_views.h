#pragma once

#include "amp/gateway/v1/dataset_service.pb.h"
#include "client/cli/views/format.h"

namespace ampgw::cli {

// Each version, with `latest` and `dev` beside the ones that they resolve to.
Lines VersionsView(const v1::ListDatasetVersionsResponse& response);

// Each table with its query and columns.
Lines SchemasView(const google::protobuf::RepeatedPtrField<v1::TableSchema>& tables);
Lines DescriptionView(const v1::DescribeDatasetResponse& response);

// A tree for each direction that has edges. A dataset that comes up again is not expanded again.
Lines LineageTree(const v1::GetDatasetLineageResponse& lineage);
// Graphviz. Arrows run from a dataset to its reader.
Lines LineageDot(const v1::GetDatasetLineageResponse& lineage);

}  // namespace ampgw::cli
