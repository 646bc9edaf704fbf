#include "server/json/writer.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

namespace ampgw::json {

std::string Quote(absl::string_view text) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer>(buffer).String(
      text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
  return {buffer.GetString(), buffer.GetSize()};
}

std::string StringMap(const std::map<std::string, std::string>& members) {
  Object object;
  for (const auto& [key, value] : members) object.String(key, value);
  return object.Json();
}

Object& Object::Raw(absl::string_view key, const absl::AlphaNum& json) {
  absl::StrAppend(&members_, members_.empty() ? "" : ",", Quote(key), ":", json);
  return *this;
}

}  // namespace ampgw::json
