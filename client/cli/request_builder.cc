#include "client/cli/request_builder.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "client/cli/documents.h"
#include "client/cli/views/format.h"
#include "client/cli/views/message_view.h"
#include "server/json/utf8.h"

namespace ampgw::cli {
namespace {

using google::protobuf::Reflection;

absl::Status Expected(absl::string_view what, absl::string_view text) {
  return absl::InvalidArgumentError(absl::StrCat("expected ", what, ", not \"", text, "\""));
}

std::string EnumChoice(absl::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", "-"}});
}

bool TakesFile(const FieldDescriptor& field) { return absl::EndsWith(field.name(), "_json"); }

// A provider's or a config map's settings. Manifests and job descriptors exist only as JSON.
bool TakesToml(const FieldDescriptor& field) {
  return field.name() == "config_json" || field.name() == "data_json";
}

// SQL is part of a manifest's hash, which must not depend on where a file was checked out.
absl::StatusOr<std::string> ReadSqlFile(const std::string& path, std::istream& in) {
  auto text = ReadTextFile(path, in);
  if (text.ok()) absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &*text);
  return text;
}

template <typename Number>
absl::Status SetNumber(Message& message, const FieldDescriptor& field, const std::string& text,
                       void (Reflection::*set)(Message*, const FieldDescriptor*, Number) const) {
  Number number = 0;
  if (!absl::SimpleAtoi(text, &number) || absl::StrContains(text, '-')) {
    return Expected(absl::StrCat("a whole number from 0 to ", std::numeric_limits<Number>::max()),
                    text);
  }
  (message.GetReflection()->*set)(&message, &field, number);
  return absl::OkStatus();
}

absl::Status SetEnum(Message& message, const FieldDescriptor& field, const std::string& text) {
  const auto& reflection = *message.GetReflection();
  for (int i = 1; i < field.enum_type()->value_count(); ++i) {
    const auto* value = field.enum_type()->value(i);
    if (EnumChoice(EnumName(*value)) != EnumChoice(text)) continue;
    (reflection.*(field.is_repeated() ? &Reflection::AddEnum : &Reflection::SetEnum))(
        &message, &field, value);
    return absl::OkStatus();
  }
  return Expected(ValueName(field), text);
}

absl::Status SetJob(v1::JobRef& job, const std::string& text) {
  const size_t slash = text.rfind('/');
  int64_t id = 0;
  if (!absl::SimpleAtoi(text.substr(slash + 1), &id) || id < 0) {
    return Expected("a job such as eu/42 or 42", text);
  }
  if (slash != std::string::npos) job.set_controller(text.substr(0, slash));
  job.set_id(id);
  return absl::OkStatus();
}

absl::Status SetTime(google::protobuf::Timestamp& target, const std::string& text) {
  absl::Time time;
  if (const auto ago = ParseDuration(text); ago.ok()) {
    time = std::max(absl::Now() - *ago, absl::UnixEpoch());
  } else if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr) ||
             time < absl::UnixEpoch() || time == absl::InfiniteFuture()) {
    return Expected("a duration such as 12h, or a time such as 2026-03-01T18:00:00Z", text);
  }
  const timespec parts = absl::ToTimespec(time);
  target.set_seconds(parts.tv_sec);
  target.set_nanos(static_cast<int32_t>(parts.tv_nsec));
  return absl::OkStatus();
}

absl::Status SetCompactMessage(Message& value, const std::string& text) {
  if (auto* time = dynamic_cast<google::protobuf::Timestamp*>(&value)) return SetTime(*time, text);
  if (auto* job = dynamic_cast<v1::JobRef*>(&value)) return SetJob(*job, text);
  auto duration = ParseDuration(text);
  if (!duration.ok()) return duration.status();
  auto& target = dynamic_cast<google::protobuf::Duration&>(value);
  target.set_seconds(absl::IDivDuration(*duration, absl::Seconds(1), &*duration));
  target.set_nanos(static_cast<int32_t>(absl::ToInt64Nanoseconds(*duration)));
  return absl::OkStatus();
}

absl::Status AddMapEntry(Message& message, const FieldDescriptor& field, const std::string& text,
                         std::istream& in) {
  const std::pair<std::string, std::string> pair = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const auto& [key, given] = pair;
  if (key.empty() || given.empty()) return Expected("NAME=VALUE or NAME=@FILE", text);
  const auto& reflection = *message.GetReflection();
  for (int i = 0; i < reflection.FieldSize(message, &field); ++i) {
    if (FieldText(reflection.GetRepeatedMessage(message, &field, i), "key") == key) {
      return absl::InvalidArgumentError(absl::StrCat("\"", key, "\" is given twice"));
    }
  }
  const auto value = given[0] == '@' ? ReadSqlFile(given.substr(1), in) : given;
  if (!value.ok()) return value.status();
  Message* entry = reflection.AddMessage(&message, &field);
  entry->GetReflection()->SetString(entry, field.message_type()->map_key(), key);
  entry->GetReflection()->SetString(entry, field.message_type()->map_value(), *value);
  return absl::OkStatus();
}

absl::Status SetText(Message& message, const FieldDescriptor& field, const std::string& text,
                     std::istream& in) {
  auto value = TakesFile(field) ? ReadTextFile(text, in) : text;
  if (value.ok() && TakesToml(field)) value = SettingsAsJson(text, *value);
  if (!value.ok()) return value.status();
  if (field.is_repeated()) {
    message.GetReflection()->AddString(&message, &field, *value);
  } else {
    message.GetReflection()->SetString(&message, &field, *value);
  }
  return absl::OkStatus();
}

absl::Status SetValue(Message& message, const FieldDescriptor& field, const std::string& text,
                      std::istream& in) {
  const auto& reflection = *message.GetReflection();
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      reflection.SetBool(&message, &field, text == "true");
      return absl::OkStatus();
    case FieldDescriptor::CPPTYPE_INT32:
      return SetNumber(message, field, text, &Reflection::SetInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return SetNumber(message, field, text, &Reflection::SetInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return SetNumber(message, field, text, &Reflection::SetUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return SetNumber(message, field, text, &Reflection::SetUInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE: {
      double number = 0;
      if (!absl::SimpleAtod(text, &number)) return Expected("a number", text);
      reflection.SetDouble(&message, &field, number);
      return absl::OkStatus();
    }
    case FieldDescriptor::CPPTYPE_ENUM:
      return SetEnum(message, field, text);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return SetCompactMessage(*reflection.MutableMessage(&message, &field), text);
    default:
      return SetText(message, field, text, in);
  }
}

}  // namespace

const FieldDescriptor* FindField(const google::protobuf::Descriptor& type,
                                 const std::string& path) {
  const size_t dot = path.find('.');
  const auto* field = type.FindFieldByName(path.substr(0, dot));
  if (field == nullptr || dot == std::string::npos) return field;
  return FindField(*field->message_type(), path.substr(dot + 1));
}

std::string ValueName(const FieldDescriptor& field) {
  if (const auto* type = field.enum_type()) {
    std::vector<std::string> choices;
    for (int i = 1; i < type->value_count(); ++i) {
      choices.push_back(EnumChoice(EnumName(*type->value(i))));
    }
    return absl::StrJoin(choices, "|");
  }
  if (field.is_map()) return "NAME=VALUE";
  if (field.message_type() == v1::JobRef::descriptor()) return "JOB";
  if (field.message_type() == google::protobuf::Timestamp::descriptor()) return "TIME";
  if (field.message_type() != nullptr) return "DURATION";
  if (TakesFile(field)) return "FILE";
  return field.cpp_type() == FieldDescriptor::CPPTYPE_STRING ? "TEXT" : "NUMBER";
}

absl::Status SetField(Message& request, const std::string& path, const std::string& text,
                      std::istream& in) {
  const size_t dot = path.find('.');
  const auto& field = *request.GetDescriptor()->FindFieldByName(path.substr(0, dot));
  if (dot != std::string::npos) {
    return SetField(*request.GetReflection()->MutableMessage(&request, &field),
                    path.substr(dot + 1), text, in);
  }
  if (!json::IsUtf8(text) && !TakesFile(field)) return Expected("UTF-8 text", text);
  if (field.is_map()) return AddMapEntry(request, field, text, in);
  if (!field.is_repeated()) return SetValue(request, field, text, in);
  for (absl::string_view item : absl::StrSplit(text, ',')) {
    auto status = SetValue(request, field, std::string(absl::StripAsciiWhitespace(item)), in);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status SetController(Message& request, const std::string& controller) {
  if (controller.empty()) return absl::OkStatus();
  std::istream no_input(nullptr);
  for (const std::string job : {"job", "sync_job"}) {
    if (FieldText(request, job).empty()) continue;
    const std::string named = FieldText(request, job + ".controller");
    if (named.empty() || named == controller) {
      return SetField(request, job + ".controller", controller, no_input);
    }
    return absl::InvalidArgumentError(
        absl::StrCat("the job is on \"", named, "\", but --controller is \"", controller, "\""));
  }
  for (const char* field : {"controller", "controllers"}) {
    if (FindField(*request.GetDescriptor(), field) != nullptr) {
      return SetField(request, field, controller, no_input);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path, std::istream& in) {
  constexpr size_t kMaxBytes = size_t{64} << 20;
  const auto refuse = [&](absl::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read ", path == "-" ? "standard input" : path, ": ", why));
  };
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  std::istream& source = path == "-" ? in : file;
  std::string text;
  for (std::array<char, 65536> chunk{}; source && text.size() <= kMaxBytes;) {
    source.read(chunk.data(), chunk.size());
    text.append(chunk.data(), source.gcount());
  }
  if (text.size() > kMaxBytes) return refuse("it is larger than 64 MiB");
  if (!source.eof()) return refuse(std::strerror(errno));
  if (absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF")) {
    return refuse("it is UTF-16; save it as UTF-8");
  }
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (!json::IsUtf8(line)) return refuse(absl::StrCat("it is not UTF-8 text, at line ", number));
  }
  text = std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  if (absl::StripAsciiWhitespace(text).empty()) return refuse("it is empty");
  return text;
}

absl::StatusOr<absl::Duration> ParseDuration(const std::string& text) {
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration) || duration < absl::ZeroDuration() ||
      duration == absl::InfiniteDuration()) {
    return Expected("a duration such as 90s or 1h30m", text);
  }
  return duration;
}

}  // namespace ampgw::cli
