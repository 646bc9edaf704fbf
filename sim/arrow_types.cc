#include "sim/arrow_types.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "sim/errors.h"

namespace ampsim {
namespace {

const std::set<std::string> kPlainArrowTypes = {
    "Null",   "Boolean", "Int8",   "Int16",       "Int32",      "Int64",     "UInt8",
    "UInt16", "UInt32",  "UInt64", "Float16",     "Float32",    "Float64",   "Date32",
    "Date64", "Binary",  "Utf8",   "LargeBinary", "BinaryView", "LargeUtf8", "Utf8View"};

const std::set<std::string> kNoFunctionInputs = {"ListView", "LargeListView", "RunEndEncoded"};
const std::set<std::string> kNoFunctionOutputs = {
    "Binary",    "BinaryView",    "LargeBinary", "FixedSizeBinary", "List",
    "LargeList", "FixedSizeList", "Map",         "Dictionary",      "Union"};

// The arguments of a type such as List or Struct, where nested fields need every key, in a fixed
// order.
Json CanonicalTypeArguments(const Json& arguments) {
  if (arguments.is_array()) {
    Json canonical = Json::array();
    for (const Json& argument : arguments) canonical.push_back(CanonicalTypeArguments(argument));
    return canonical;
  }
  if (!arguments.is_object()) return arguments;
  if (!arguments.contains("name")) return CanonicalType(arguments);
  const Json& metadata = Required(arguments, "metadata");
  for (const auto& [key, value] : MembersAt(arguments, "metadata")) AsString(*value, key);
  return {{"name", StringAt(arguments, "name")},
          {"data_type", CanonicalType(Required(arguments, "data_type"))},
          {"nullable", AsBool(Required(arguments, "nullable"), "nullable")},
          {"dict_id", AsUnsigned(Required(arguments, "dict_id"), "dict_id")},
          {"dict_is_ordered", AsBool(Required(arguments, "dict_is_ordered"), "dict_is_ordered")},
          {"metadata", SortKeys(metadata)}};
}

std::string TypeName(const Json& type) {
  return type.is_string() ? type.get<std::string>() : type.begin().key();
}

// Whether `accepts` holds for every type that is nested directly in `arguments`.
bool AllNestedTypes(const Json& arguments, bool (*accepts)(const Json&)) {
  if (arguments.is_object())
    return accepts(arguments.contains("name") ? arguments["data_type"] : arguments);
  if (!arguments.is_array()) return true;
  return std::all_of(arguments.begin(), arguments.end(),
                     [&](const Json& argument) { return AllNestedTypes(argument, accepts); });
}

}  // namespace

Json CanonicalType(const Json& type) {
  if (type.is_object() && type.size() == 1) {
    return Json::object({{type.begin().key(), CanonicalTypeArguments(type.front())}});
  }
  if (!kPlainArrowTypes.contains(AsString(type, "type"))) {
    throw BadBody("unknown variant " + Dump(type) + ", expected an Arrow type");
  }
  return type;
}

bool IsFunctionInput(const Json& type) {
  if (type.is_string()) return true;
  const Json& arguments = type.front();
  // A decimal becomes a BigInt, so its scale must be 0.
  if (absl::StartsWith(TypeName(type), "Decimal"))
    return arguments.is_array() && arguments.size() == 2 && arguments[1] == 0;
  return !kNoFunctionInputs.contains(TypeName(type)) && AllNestedTypes(arguments, IsFunctionInput);
}

bool IsFunctionOutput(const Json& type) {
  if (kNoFunctionOutputs.contains(TypeName(type)) || !IsFunctionInput(type)) return false;
  return type.is_string() || AllNestedTypes(type.front(), IsFunctionOutput);
}

}  // namespace ampsim
