#include "client/cli/project/dataset_reader.h"

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/project/definition.h"
#include "server/json/writer.h"

namespace ampgw::cli {
namespace {

class DatasetReader {
 public:
  DatasetReader(bool is_override, TomlChecker& check, NamedFiles& files)
      : is_override_(is_override), check_(check), files_(files) {}

  v1::ProjectDataset Read(const TomlEntry& table) && {
    dataset_.set_name(table.key);
    *dataset_.mutable_location() = table.location;
    const size_t earlier = check_.mistakes();
    const std::vector<TomlEntry> entries =
        check_.Entries(table, {"version", "raw", "manifest", "events", "dependencies", "tables",
                               "functions", "checks", "deploy", "ready"});
    // An unknown key may be the version, misspelt.
    if (!is_override_ && check_.mistakes() == earlier &&
        !table.value.as_table()->contains("version")) {
      check_.Mistake(table.location, "MISSING_KEY",
                     table.path + " has no version: add one such as version = \"1.0.0\"");
    }
    for (const TomlEntry& entry : entries) ReadKey(entry);
    if (check_.mistakes() > earlier && (dataset_.version().empty() || !HasContent())) {
      check_.MarkIncomplete(table.location);
    }
    return std::move(dataset_);
  }

 private:
  bool HasContent() const {
    return !dataset_.manifest_json().empty() || dataset_.has_raw() || dataset_.has_events() ||
           !dataset_.tables().empty() || !dataset_.functions_json().empty();
  }

  void ReadKey(const TomlEntry& entry) {
    const size_t earlier = check_.mistakes();
    if (entry.key == "version") {
      dataset_.set_version(check_.Text(entry, "1.0.0").value_or(""));
      if (!dataset_.version().empty()) *dataset_.mutable_version_location() = entry.location;
    } else if (entry.key == "manifest") {
      SetJson(files_.JsonObject(entry, "manifests/eth.json", TextKind::kJson),
              *dataset_.mutable_manifest_json());
    } else if (entry.key == "functions") {
      SetJson(entry.value.is_table() ? ReadFunctions(entry)
                                     : files_.JsonObject(entry, "functions.json", std::nullopt),
              *dataset_.mutable_functions_json());
    } else if (entry.key == "raw") {
      check_.ReadFields(entry, *dataset_.mutable_raw());
      *dataset_.mutable_raw()->mutable_location() = entry.location;
      if (check_.mistakes() > earlier) check_.MarkIncomplete(entry.location);
    } else if (entry.key == "events") {
      ReadEvents(entry, *dataset_.mutable_events());
      if (check_.mistakes() > earlier) check_.MarkIncomplete(entry.location);
    } else if (entry.key == "dependencies") {
      for (const TomlEntry& one : check_.Entries(entry)) ReadDependency(one);
    } else if (entry.key == "tables") {
      for (const TomlEntry& one : check_.Entries(entry)) ReadTable(one, *dataset_.add_tables());
    } else if (entry.key == "checks") {
      for (const TomlEntry& one : check_.Entries(entry)) ReadCheck(one);
    } else if (entry.key == "deploy") {
      ReadDeploy(entry, *dataset_.mutable_deploy());
    } else {
      check_.ReadFields(entry, *dataset_.mutable_ready());
      *dataset_.mutable_ready()->mutable_location() = entry.location;
      if (check_.mistakes() > earlier) dataset_.clear_ready();
    }
  }

  void SetJson(std::optional<NamedFile> file, std::string& field) {
    if (!file) return;
    field = std::move(file->text);
    *dataset_.mutable_json_location() = file->location;
  }

  // A mistake since `earlier` may be one of `keys`, misspelt.
  void Require(const TomlEntry& table, const std::vector<std::string>& keys, size_t earlier) {
    if (check_.mistakes() > earlier) return;
    for (const std::string& key : keys) {
      if (table.value.as_table()->contains(key)) continue;
      check_.Mistake(table.location, "MISSING_KEY", absl::StrCat(table.path, " has no ", key));
    }
  }

  void ReadDependency(const TomlEntry& entry) {
    v1::ProjectDependency& dependency = *dataset_.add_dependencies();
    dependency.set_alias(entry.key);
    dependency.set_dataset(check_.Text(entry, "eth").value_or(""));
    *dependency.mutable_location() = entry.location;
    if (dependency.dataset().empty()) check_.MarkIncomplete(entry.location);
  }

  void ReadEvents(const TomlEntry& table, v1::ProjectEvents& events) {
    const size_t earlier = check_.mistakes();
    const auto entries = check_.Entries(table, {"abi", "address", "from", "include", "exclude"});
    if (!is_override_) Require(table, {"abi", "from"}, earlier);
    *events.mutable_location() = table.location;
    for (const TomlEntry& entry : entries) {
      if (entry.key == "from") {
        events.set_source(check_.Text(entry, "chain").value_or(""));
      } else if (entry.key == "address") {
        check_.ReadTexts(entry, "0xa0b8...", *events.mutable_addresses());
      } else if (entry.key != "abi") {
        check_.ReadTexts(
            entry, "Transfer",
            *(entry.key == "include" ? events.mutable_include() : events.mutable_exclude()));
      } else if (std::optional<NamedFile> file = files_.Abi(entry)) {
        events.set_abi_json(std::move(file->text));
        *events.mutable_abi_location() = file->location;
      }
    }
  }

  // Gives the entries of a table or a check, and the query in its `sql` or `file` if there is one.
  std::vector<TomlEntry> ReadQuery(const TomlEntry& entry, std::vector<std::string> other_keys,
                                   std::optional<NamedFile>& query) {
    if (!entry.value.is_table()) {
      check_.WrongType(entry, R"({ sql = "SELECT ..." } or { file = "PATH" })");
      return {};
    }
    const size_t earlier = check_.mistakes();
    other_keys.insert(other_keys.begin(), {"sql", "file"});
    std::vector<TomlEntry> others;
    std::vector<TomlEntry> sources;
    for (TomlEntry& one : check_.Entries(entry, other_keys)) {
      (one.key == "sql" || one.key == "file" ? sources : others).push_back(std::move(one));
    }
    if (sources.size() == 1 && sources[0].key == "file") {
      query = files_.Text(sources[0], "sql/fees.sql", TextKind::kSql);
    } else if (sources.size() == 1) {
      if (auto sql = check_.Text(sources[0], "SELECT block_num FROM eth.blocks", TextKind::kSql))
        query = {*std::move(sql), sources[0].location};
    } else if (check_.mistakes() == earlier && (others.empty() || !sources.empty())) {
      check_.Mistake(entry.location, sources.empty() ? "MISSING_KEY" : "INVALID_VALUE",
                     entry.path + " needs exactly one of sql and file");
    }
    return others;
  }

  void ReadTable(const TomlEntry& entry, v1::ProjectTable& table) {
    const size_t earlier = check_.mistakes();
    std::vector<std::string> keys = {"unique", "not_null"};
    keys.insert(keys.end(), rules::kTableOptions.begin(), rules::kTableOptions.end());
    std::optional<NamedFile> query;
    json::Object options;
    for (const TomlEntry& one : ReadQuery(entry, keys, query)) {
      if (one.key == "not_null") {
        check_.ReadTexts(one, "block_num", *table.mutable_not_null());
      } else if (one.key == "unique") {
        for (const TomlEntry& key : check_.Items(one))
          check_.ReadTexts(key, "block_num", *table.add_unique()->mutable_columns());
      } else {
        table.set_options_json(options.Raw(one.key, check_.Json(one)).Json());
      }
    }
    table.set_name(entry.key);
    *table.mutable_location() = query ? query->location : entry.location;
    if (query) table.set_sql(std::move(query->text));
    if (check_.mistakes() > earlier) check_.MarkIncomplete(table.location());
  }

  void ReadCheck(const TomlEntry& entry) {
    std::optional<NamedFile> query;
    ReadQuery(entry, {}, query);
    if (!query) return;
    v1::ProjectCheck& one = *dataset_.add_checks();
    one.set_name(entry.key);
    one.set_sql(std::move(query->text));
    *one.mutable_location() = query->location;
  }

  // As the JSON file that would say the same.
  std::optional<NamedFile> ReadFunctions(const TomlEntry& table) {
    const size_t before_all = check_.mistakes();
    json::Object functions;
    for (const TomlEntry& function : check_.Entries(table)) {
      const std::vector<std::string> keys = {"file", "input_types", "output_type"};
      const size_t earlier = check_.mistakes();
      const std::vector<TomlEntry> entries = check_.Entries(function, keys);
      Require(function, keys, earlier);
      json::Object declared;
      for (const TomlEntry& entry : entries) {
        if (entry.key == "input_types" && !entry.value.is_array()) {
          check_.WrongType(entry, R"(a list such as ["UInt64"])");
        } else if (entry.key != "file") {
          declared.Raw(entry.key == "input_types" ? "inputTypes" : "outputType",
                       check_.Json(entry));
        } else if (const auto file = files_.Text(entry, "functions/double.js", std::nullopt)) {
          const std::string name = std::filesystem::path(file->location.file()).filename().string();
          declared.Raw("source",
                       json::Object().String("source", file->text).String("filename", name).Json());
        }
      }
      functions.Raw(function.key, declared.Json());
    }
    if (check_.mistakes() > before_all) return std::nullopt;
    return NamedFile{functions.Json(), table.location};
  }

  void ReadDeploy(const TomlEntry& entry, v1::ProjectDeploy& deploy) {
    *deploy.mutable_location() = entry.location;
    if (entry.value.is_boolean()) return deploy.set_disabled(!entry.value.as_boolean()->get());
    if (!entry.value.is_table()) return check_.WrongType(entry, "a table of options, or false");
    const size_t earlier = check_.mistakes();
    check_.ReadFields(entry, deploy);
    if (check_.mistakes() > earlier) deploy.clear_retry_strategy();
    if (!deploy.has_retry_strategy()) return;
    v1::RetryStrategy& retry = *deploy.mutable_retry_strategy();
    if (retry.strategy() != v1::RETRY_MODE_UNSPECIFIED) return;
    const bool bounded = (*entry.value.as_table())["retry_strategy"]["max_attempts"].is_value();
    retry.set_strategy(bounded ? v1::RETRY_MODE_BOUNDED : v1::RETRY_MODE_UNLESS_STOPPED);
  }

  const bool is_override_;
  TomlChecker& check_;
  NamedFiles& files_;
  v1::ProjectDataset dataset_;
};

}  // namespace

v1::ProjectDataset ReadDataset(const TomlEntry& table, bool is_override, TomlChecker& check,
                               NamedFiles& files) {
  return DatasetReader(is_override, check, files).Read(table);
}

}  // namespace ampgw::cli
