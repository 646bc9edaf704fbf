#include "sim/json.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "sim/errors.h"

namespace ampsim {
namespace {

constexpr int kMaxJsonDepth = 128;

bool NestsTooDeeply(const std::string& text) {
  int depth = 0;
  bool in_string = false;
  for (const char *c = text.data(), *end = c + text.size(); c < end; ++c) {
    if (*c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (*c == '\\') ++c;
    } else if (*c == '[' || *c == '{') {
      if (++depth > kMaxJsonDepth) return true;
    } else if (*c == ']' || *c == '}') {
      --depth;
    }
  }
  return false;
}

BadBody NotJson(const std::string& cause) {
  return BadBody("Failed to parse the request body as JSON: " + cause, 400);
}

BadBody WrongType(const Json& value, const std::string& what, const std::string& expected) {
  return BadBody(
      absl::StrCat(what, ": invalid type: ", value.type_name(), ", expected ", expected));
}

const Json& AsObject(const Json& value, const std::string& what) {
  if (!value.is_object()) throw WrongType(value, what, "a map");
  return value;
}

const Json* Member(const Json& object, const char* key) {
  if (!object.is_object()) throw WrongType(object, absl::StrCat("the parent of ", key), "a map");
  const auto found = object.find(key);
  return found == object.end() ? nullptr : &*found;
}

std::map<std::string, const Json*> MembersByName(const Json& object) {
  std::map<std::string, const Json*> members;
  for (auto it = object.begin(); it != object.end(); ++it) members[it.key()] = &*it;
  return members;
}

}  // namespace

Json ParseJson(const std::string& text) {
  if (absl::StartsWith(text, "\xEF\xBB\xBF")) throw NotJson("expected value at line 1 column 1");
  if (NestsTooDeeply(text)) throw NotJson("recursion limit exceeded");
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    throw NotJson(error.what());
  }
}

std::string Dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json SortKeys(const Json& value) {
  if (!value.is_structured()) return value;
  Json sorted(value.type());
  if (value.is_array()) {
    for (const Json& element : value) sorted.push_back(SortKeys(element));
  } else {
    for (const auto& [key, member] : MembersByName(value)) sorted[key] = SortKeys(*member);
  }
  return sorted;
}

const Json* Optional(const Json& object, const char* key) {
  const Json* member = Member(object, key);
  return member == nullptr || member->is_null() ? nullptr : member;
}

const Json& Required(const Json& object, const char* key) {
  const Json* member = Member(object, key);
  if (member == nullptr) throw BadBody(absl::StrCat("missing field `", key, "`"));
  return *member;
}

void RejectOtherKeys(const Json& object, std::initializer_list<const char*> known) {
  for (const auto& [key, member] : MembersByName(AsObject(object, "the body"))) {
    if (std::find(known.begin(), known.end(), key) == known.end()) {
      throw BadBody(absl::StrCat("unknown field `", key, "`"));
    }
  }
}

const std::string& AsString(const Json& value, const std::string& what) {
  if (!value.is_string()) throw WrongType(value, what, "a string");
  return value.get_ref<const std::string&>();
}

std::vector<std::string> AsStrings(const Json& value, const std::string& what) {
  std::vector<std::string> strings;
  for (const Json& element : AsArray(value, what)) strings.push_back(AsString(element, what));
  return strings;
}

const Json& AsArray(const Json& value, const std::string& what) {
  if (!value.is_array()) throw WrongType(value, what, "a sequence");
  return value;
}

bool AsBool(const Json& value, const std::string& what) {
  if (!value.is_boolean()) throw WrongType(value, what, "a boolean");
  return value.get<bool>();
}

uint64_t AsUnsigned(const Json& value, const std::string& what, uint64_t max) {
  if (!value.is_number_unsigned() || value.get<uint64_t>() > max) {
    throw WrongType(value, what, absl::StrCat("an integer from 0 to ", max));
  }
  return value.get<uint64_t>();
}

std::string StringAt(const Json& object, const char* key) {
  return AsString(Required(object, key), key);
}

std::string StringOr(const Json& object, const char* key, const std::string& fallback) {
  const Json* member = Member(object, key);
  return member == nullptr ? fallback : AsString(*member, key);
}

bool BoolOr(const Json& object, const char* key, bool fallback) {
  const Json* member = Member(object, key);
  return member == nullptr ? fallback : AsBool(*member, key);
}

uint64_t UnsignedOr(const Json& object, const char* key, uint64_t fallback, uint64_t max) {
  const Json* member = Member(object, key);
  return member == nullptr ? fallback : AsUnsigned(*member, key, max);
}

double NumberOr(const Json& object, const char* key, double fallback) {
  const Json* member = Member(object, key);
  if (member == nullptr) return fallback;
  if (!member->is_number() || member->get<double>() < 0) {
    throw WrongType(*member, key, "a number that is not negative");
  }
  return member->get<double>();
}

std::map<std::string, const Json*> MembersAt(const Json& object, const char* key) {
  const Json* member = Member(object, key);
  if (member == nullptr) return {};
  return MembersByName(AsObject(*member, key));
}

}  // namespace ampsim
