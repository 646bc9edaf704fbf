#include "sim/planner.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "sim/errors.h"
#include "sim/selection_fields.h"
#include "sim/sql.h"

namespace ampsim {
namespace {

ApiError PlanningError(const std::string& table, const std::string& cause) {
  return {500, "SCHEMA_INFERENCE", "Failed to plan SQL for table '" + table + "': " + cause};
}

ApiError TableError(const char* code, const std::string& table, const std::string& problem) {
  return {400, code, "Table '" + table + "' " + problem};
}

QueryOutline CheckedOutline(const std::string& table, const std::string& sql) {
  QueryOutline outline = OutlineQuery(sql);
  if (!outline.syntax_error.empty()) {
    throw TableError("INVALID_TABLE_SQL", table, "has invalid SQL syntax: " + outline.syntax_error);
  }
  if (outline.tables.empty()) {
    throw TableError("NO_TABLE_REFERENCES", table, "does not reference any source tables");
  }
  return outline;
}

class Planner {
 public:
  Planner(const Manifest& query, const Catalog& catalog, const Features& features)
      : query_(query), features_(features) {
    for (const auto& [alias, reference] : query.dependencies) {
      sources_[alias] = catalog.ResolveDependency(reference);
      if (!sources_[alias]) {
        throw ApiError(404, "DEPENDENCY_NOT_FOUND",
                       absl::StrCat("Dependency '", alias, "' (", reference.Text(),
                                    ") not found in dataset store"));
      }
    }
  }

  const Json& Plan(const std::string& table) {
    if (planned_.contains(table)) return planned_[table];
    if (!begun_.insert(table).second) {
      throw TableError("CYCLIC_DEPENDENCY", table, "is part of a cycle of sibling references");
    }
    const QueryOutline outline = CheckedOutline(table, query_.sql.at(table));
    const Json* source = nullptr;
    for (const TableReference& read : outline.tables) source = SourceFields(table, read);
    if (!outline.non_incremental_operation.empty()) {
      throw TableError("NON_INCREMENTAL_QUERY", table,
                       "contains non-incremental SQL: " + outline.non_incremental_operation);
    }
    if (outline.selection && source != nullptr) {
      if (auto fields = Project(table, *outline.selection, *source)) {
        return planned_[table] = std::move(*fields);
      }
    }
    if (query_.fields.contains(table)) return planned_[table] = query_.fields.at(table);
    throw ApiError(501, "SIM_UNSUPPORTED_SQL",
                   "amp-sim does not understand the SQL of table '" + table +
                       "': it knows only columns, casts and decoded logs, over one table with a "
                       "declared schema");
  }

 private:
  // Null for a built-in table that the manifest does not declare.
  const Json* SourceFields(const std::string& table, const TableReference& read) {
    if (read.has_catalog) {
      throw TableError("CATALOG_QUALIFIED_TABLE", table, "names a table with a catalog");
    }
    if (read.schema == "self") return &SiblingFields(table, read.table);
    const auto source = sources_.find(read.schema);
    if (source == sources_.end()) throw NoSuchTable(table, read, "DEPENDENCY_ALIAS_NOT_FOUND");
    const Manifest& manifest = *source->second;
    const std::vector<std::string> tables = TablesOf(manifest, features_);
    if (std::find(tables.begin(), tables.end(), read.table) == tables.end()) {
      throw NoSuchTable(table, read, "TABLE_NOT_FOUND_IN_DATASET");
    }
    return manifest.fields.contains(read.table) ? &manifest.fields.at(read.table) : nullptr;
  }

  const Json& SiblingFields(const std::string& table, const std::string& sibling) {
    if (sibling == table) throw TableError("SELF_REFERENCING_TABLE", table, "references itself");
    if (!query_.sql.contains(sibling)) {
      throw TableError("SELF_REF_TABLE_NOT_FOUND", table,
                       "references non-existent sibling table 'self." + sibling + "'");
    }
    return Plan(sibling);
  }

  ApiError NoSuchTable(const std::string& table, const TableReference& read,
                       const char* newer_code) const {
    const std::string name = absl::StrCat("table 'amp.", read.schema, ".", read.table, "'");
    if (features_.sql_error_codes) return TableError(newer_code, table, "reads unknown " + name);
    return PlanningError(table, "Error during planning: " + name + " not found");
  }

  std::optional<Json> Project(const std::string& table, const Selection& selection,
                              const Json& source) const {
    try {
      return WithSystemColumns(SelectedFields(selection, source, features_), source);
    } catch (const NoSuchColumn& error) {
      throw PlanningError(table, absl::StrCat("Schema error: No field named ", error.what(), "."));
    } catch (const UnsupportedSql&) {
      return std::nullopt;
    }
  }

  Json WithSystemColumns(const Json& selected, const Json& source) const {
    Json fields = Json::array();
    if (FindField(selected, "_block_num") == nullptr) {
      fields.push_back({{"name", "_block_num"}, {"type", "UInt64"}, {"nullable", false}});
    }
    const Json* timestamp = FindField(source, "_ts");
    if (features_.ts_column && timestamp != nullptr && FindField(selected, "_ts") == nullptr) {
      fields.push_back(*timestamp);
    }
    fields.insert(fields.end(), selected.begin(), selected.end());
    return fields;
  }

  const Manifest& query_;
  const Features& features_;
  std::map<std::string, std::shared_ptr<const Manifest>> sources_;  // By alias.
  std::set<std::string> begun_;
  std::map<std::string, Json> planned_;
};

}  // namespace

std::map<std::string, Json> PlanTables(const Manifest& query, const Catalog& catalog,
                                       const Features& features) {
  Planner planner(query, catalog, features);
  std::map<std::string, Json> fields;
  for (const auto& [table, sql] : query.sql) fields[table] = planner.Plan(table);
  return fields;
}

}  // namespace ampsim
