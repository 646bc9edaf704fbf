#include "client/cli/project/writer.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "amp/gateway/errors.h"
#include "client/cli/views/format.h"
#include "google/protobuf/util/time_util.h"

namespace ampgw::cli {
namespace {

using google::protobuf::FieldDescriptor;

bool IsBareKeyLetter(char letter) {
  return absl::ascii_isalnum(letter) || letter == '_' || letter == '-';
}

std::string InlineTable(const std::vector<std::string>& pairs) {
  return pairs.empty() ? "{}" : absl::StrCat("{ ", absl::StrJoin(pairs, ", "), " }");
}

std::string OptionsAsToml(const google::protobuf::Message& options);

std::string OptionAsToml(const google::protobuf::Message& options, const FieldDescriptor* field) {
  const google::protobuf::Reflection& get = *options.GetReflection();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return get.GetBool(options, field) ? "true" : "false";
    case FieldDescriptor::CPPTYPE_UINT32:
      return absl::StrCat(get.GetUInt32(options, field));
    case FieldDescriptor::CPPTYPE_UINT64: {
      const uint64_t number = get.GetUInt64(options, field);
      const bool fits = number <= uint64_t{std::numeric_limits<int64_t>::max()};
      return fits ? absl::StrCat(number) : TomlString(absl::StrCat(number));
    }
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return nlohmann::json(get.GetDouble(options, field)).dump();
    case FieldDescriptor::CPPTYPE_ENUM:
      return TomlString(absl::AsciiStrToLower(EnumName(*get.GetEnum(options, field))));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return OptionsAsToml(get.GetMessage(options, field));
    default:
      return TomlString(get.GetString(options, field));
  }
}

std::string OptionsAsToml(const google::protobuf::Message& options) {
  if (const auto* duration = dynamic_cast<const google::protobuf::Duration*>(&options)) {
    return TomlString(google::protobuf::util::TimeUtil::ToString(*duration));
  }
  std::vector<const FieldDescriptor*> fields;
  options.GetReflection()->ListFields(options, &fields);
  std::vector<std::string> pairs;
  for (const FieldDescriptor* field : fields) {
    if (field->name() == "location") continue;
    pairs.push_back(absl::StrCat(field->name(), " = ", OptionAsToml(options, field)));
  }
  return InlineTable(pairs);
}

std::string SafeFileName(const std::string& name) {
  std::string safe = name.empty() ? "_" : name.substr(0, 100);
  std::replace_if(safe.begin(), safe.end(), std::not_fn(IsBareKeyLetter), '_');
  return safe;
}

class ProjectWriter {
 public:
  ProjectFiles Write(const v1::Project& project) {
    Set("namespace", TomlString(project.namespace_()));
    for (const v1::ProjectDataset& dataset : project.datasets()) WriteDataset(dataset);
    files_[kProjectFile] = toml_;
    return files_;
  }

 private:
  void WriteDataset(const v1::ProjectDataset& dataset) {
    const std::string name = SafeFileName(dataset.name());
    absl::StrAppend(&toml_, "\n[datasets.", TomlKey(dataset.name()), "]\n");
    Set("version", TomlString(dataset.version()));
    if (!dataset.manifest_json().empty()) {
      Set("manifest", AddFile("manifests/" + name, ".json", IndentedJson(dataset.manifest_json())));
    }
    std::vector<std::string> aliases;
    aliases.reserve(dataset.dependencies().size());
    for (const v1::ProjectDependency& one : dataset.dependencies()) {
      aliases.push_back(absl::StrCat(TomlKey(one.alias()), " = ", TomlString(one.dataset())));
    }
    if (!aliases.empty()) Set("dependencies", InlineTable(aliases));
    for (const v1::ProjectTable& table : dataset.tables()) {
      const std::string stem = absl::StrCat("sql/", name, "/", SafeFileName(table.name()));
      // A file could not keep a carriage return.
      Set("tables." + TomlKey(table.name()),
          InlineTable({absl::StrContains(table.sql(), '\r')
                           ? "sql = " + TomlString(table.sql())
                           : "file = " + AddFile(stem, ".sql", table.sql() + "\n")}));
    }
    if (!dataset.functions_json().empty()) {
      Set("functions",
          AddFile("functions/" + name, ".json", IndentedJson(dataset.functions_json())));
    }
    if (dataset.has_deploy()) {
      Set("deploy", dataset.deploy().disabled() ? "false" : OptionsAsToml(dataset.deploy()));
    }
    if (dataset.has_ready()) Set("ready", OptionsAsToml(dataset.ready()));
  }

  void Set(const std::string& key, const std::string& value) {
    absl::StrAppend(&toml_, key, " = ", value, "\n");
  }

  // Gives its path, as a TOML string.
  std::string AddFile(const std::string& stem, const char* extension, const std::string& text) {
    std::string path = stem + extension;
    for (int copy = 2; !lower_case_paths_.insert(absl::AsciiStrToLower(path)).second; ++copy) {
      path = absl::StrCat(stem, "-", copy, extension);
    }
    files_[path] = text;
    return TomlString(path);
  }

  std::string toml_;
  ProjectFiles files_;
  std::set<std::string> lower_case_paths_;
};

bool FileHolds(const std::filesystem::path& path, const std::string& text) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) != text.size()) return false;
  std::ifstream file(path, std::ios::binary);
  return std::string(std::istreambuf_iterator<char>(file), {}) == text;
}

}  // namespace

std::string TomlString(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (absl::ascii_iscntrl(letter)) {
      absl::StrAppendFormat(&quoted, "\\u%04X", static_cast<int>(letter));
      continue;
    }
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + "\"";
}

std::string TomlKey(const std::string& name) {
  const bool bare = !name.empty() && std::all_of(name.begin(), name.end(), IsBareKeyLetter);
  return bare ? name : TomlString(name);
}

std::string IndentedJson(const std::string& json) {
  const auto document = nlohmann::ordered_json::parse(json, nullptr, /*allow_exceptions=*/false);
  return document.is_discarded() ? json : document.dump(2) + "\n";
}

absl::Status ReplaceFile(const std::filesystem::path& path, const std::string& text) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  const std::string draft = absl::StrCat(path.string(), ".", getpid(), ".tmp");
  if (!error) {
    std::ofstream file(draft, std::ios::binary);
    file << text;
    file.close();
    if (file.fail()) error = {errno, std::generic_category()};
  }
  std::error_code absent;
  if (const auto old = std::filesystem::symlink_status(path, absent);
      !error && is_regular_file(old))
    std::filesystem::permissions(draft, old.permissions(), error);
  if (!error) std::filesystem::rename(draft, path, error);
  if (!error) return absl::OkStatus();
  const std::string why = error.message();
  std::filesystem::remove(draft, error);
  return absl::FailedPreconditionError(absl::StrCat("cannot write ", path.string(), ": ", why));
}

ProjectFiles ProjectAsFiles(const v1::Project& project) { return ProjectWriter().Write(project); }

absl::Status WriteProjectFolder(const std::string& folder, const ProjectFiles& files,
                                bool overwrite, const char* advice) {
  const std::filesystem::path root(folder);
  std::vector<std::string> to_write;
  std::vector<std::string> in_the_way;
  for (const auto& [path, text] : files) {
    if (FileHolds(root / path, text)) continue;
    to_write.push_back(path);
    std::error_code error;
    if (exists(std::filesystem::symlink_status(root / path, error))) in_the_way.push_back(path);
  }
  if (const size_t count = in_the_way.size(); count > 0 && !overwrite) {
    in_the_way.resize(std::min<size_t>(count, 5));
    return amp::gateway::WithErrorInfo(
        absl::AlreadyExistsError(
            absl::StrCat("nothing was written, since ", folder, " has other content in ",
                         absl::StrJoin(in_the_way, ", "),
                         count > 5 ? absl::StrCat(" and ", count - 5, " more") : "",
                         ": choose another --project", advice)),
        {"FILE_EXISTS", amp::gateway::kClientDomain, {}});
  }
  // The project's own file goes last, so that it never names one that is not there.
  std::stable_partition(to_write.begin(), to_write.end(),
                        [](const std::string& path) { return path != kProjectFile; });
  for (const std::string& path : to_write) {
    if (absl::Status status = ReplaceFile(root / path, files.at(path)); !status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace ampgw::cli
