#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

// Checked reading of JSON. Whatever is missing or has the wrong type throws BadBody.
namespace ampsim {

using Json = nlohmann::ordered_json;

// As strict as Amp's parser: no byte-order mark, and at most 128 levels.
Json ParseJson(const std::string& text);
// Compact. Bytes that are not UTF-8 are replaced.
std::string Dump(const Json& value);
// The same value, with the keys of every object in byte order.
Json SortKeys(const Json& value);

// Null when the key is absent or its value is null.
const Json* Optional(const Json& object, const char* key);
const Json& Required(const Json& object, const char* key);
void RejectOtherKeys(const Json& object, std::initializer_list<const char*> known);

// `what` names the value in the error.
const std::string& AsString(const Json& value, const std::string& what);
std::vector<std::string> AsStrings(const Json& value, const std::string& what);
const Json& AsArray(const Json& value, const std::string& what);
bool AsBool(const Json& value, const std::string& what);
uint64_t AsUnsigned(const Json& value, const std::string& what,
                    uint64_t max = std::numeric_limits<uint64_t>::max());

// The fallback stands for an absent key only: as in Amp, null is a wrong type.
std::string StringAt(const Json& object, const char* key);
std::string StringOr(const Json& object, const char* key, const std::string& fallback);
bool BoolOr(const Json& object, const char* key, bool fallback);
uint64_t UnsignedOr(const Json& object, const char* key, uint64_t fallback,
                    uint64_t max = std::numeric_limits<uint64_t>::max());
// Any number that is not negative.
double NumberOr(const Json& object, const char* key, double fallback);
// The members of the object at `key`, by name; none when the key is absent.
std::map<std::string, const Json*> MembersAt(const Json& object, const char* key);

}  // namespace ampsim
