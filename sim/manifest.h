#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/features.h"
#include "sim/json.h"
#include "sim/names.h"

namespace ampsim {

// A manifest as Amp stores it: parsed into its own types and written out again.
struct Manifest {
  bool IsDerived() const { return kind == "manifest"; }
  bool IsStatic() const { return kind == "static"; }
  bool IsRaw() const { return !IsDerived() && !IsStatic(); }

  std::string text;  // Canonical.
  std::string hash;  // Of `text`.
  std::string kind;
  std::string network;
  uint64_t start_block = 0;
  bool finalized_blocks_only = false;
  bool has_foreign_table = false;  // A raw table on another network than its dataset.
  std::map<std::string, Reference> dependencies;  // By alias.
  std::map<std::string, Json> fields;             // Of each declared table.
  std::map<std::string, std::string> sql;         // Of each derived table.
};

// Checks the shape only. Throws ApiError.
std::shared_ptr<const Manifest> ParseManifest(const Json& document, const Features& features);

// The `dependencies` of a manifest or a schema request. Throws BadBody.
std::map<std::string, Reference> ParseDependencies(const Json& document);

// A function with only the keys that Amp keeps. Throws BadBody, also for a type that it cannot use.
Json CanonicalFunction(const Json& function);

// The tables that this release gives the dataset, which need not be the declared ones.
std::vector<std::string> TablesOf(const Manifest& manifest, const Features& features);

// Whether a raw dataset lacks a table that its provider fills, or has one that it does not fill.
// Both are false for the kinds whose tables are unknown.
bool LacksATableOfItsKind(const Manifest& manifest, const Features& features);
bool IsForeignToItsKind(const Manifest& manifest, const std::string& table);
// The name of a raw dataset's table of blocks; empty if it is unknown.
std::string BlocksTableOf(const Manifest& manifest);

}  // namespace ampsim
