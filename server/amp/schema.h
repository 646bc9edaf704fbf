// Tables' columns: from a manifest, or from Amp's planning of SQL.
#pragma once

#include <map>
#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

// Checked names, and what they stand for.
struct Queries {
  std::map<std::string, std::string> sql_by_table;
  std::map<std::string, std::string> dependencies;
  // A JSON object.
  std::string functions_json = "{}";
  // For the tables of a manifest that is built from these. Empty: none.
  std::string network = {};
  // For the same: a JSON object of each table's further keys, by its name.
  std::string table_options_json = "{}";
};

// Each table's schema, by name. It has no effect on Amp.
Task<v1::AnalyzeSchemaResponse> AnalyzeSchema(Upstream upstream, Queries queries);

// Amp's words for the column or table that it did not find, if that is why AnalyzeSchema failed.
// Otherwise empty.
std::string WhatSqlLacks(const absl::Status& failure);
// Amp answered AnalyzeSchema or a registration, and will give the same answer again.
bool IsSqlRefusal(const absl::Status& failure);

// The tables that a manifest declares, by name.
google::protobuf::RepeatedPtrField<v1::TableSchema> DescribeTables(json::Value manifest);

// From the manifest of a dataset that has just been resolved. Cached until evicted.
Task<Shared<Frozen<v1::DescribeDatasetResponse>>> DescribeDataset(Upstream upstream,
                                                                  DatasetRef pinned);

// What differs between two manifests' tables. A manifest that is gone or unreadable gives a
// difference that says so; only a failure that will pass is an error.
Task<v1::SchemaDiff> DiffManifests(Upstream upstream, DatasetRef before, DatasetRef after);

}  // namespace ampgw::amp
