// Amp's decoder fails the whole job on any `bytes1` to `bytes31`, and on an integer that is too
// large for its type, which any contract can log. So it is asked only for whole words, and SQL
// narrows them.
#include "server/project/definition/event_sql.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "server/project/definition/event_names.h"

namespace ampgw::project {
namespace {

constexpr size_t kMaxIndexedArguments = 3;
// Amp's SQL parser limits nesting.
constexpr size_t kMaxEventNesting = 8;
// For a log that it cannot decode, Amp makes a null for each element of a fixed array.
constexpr uint64_t kMaxEventValues = 4096;

constexpr std::array<absl::string_view, 5> kLogColumns = {"block_num", "timestamp", "tx_hash",
                                                          "log_index", "address"};
// No argument's column ends in `_`.
constexpr absl::string_view kDecodedLog = "event_";

// How a type that is no array or tuple becomes a column.
struct ScalarType {
  // What the decoder is asked for.
  std::string decoded;
  // The column's type in SQL's words, and in Arrow's.
  std::string sql;
  std::string arrow;
  bool is_narrow_integer = false;
  // For `bytes1` to `bytes31`.
  int cut_to = 0;
};

// The number in a name such as `uint64`, or 0.
int SizeAfter(absl::string_view prefix, absl::string_view base) {
  int size = 0;
  const bool has_one = absl::ConsumePrefix(&base, prefix) && absl::SimpleAtoi(base, &size);
  return has_one && absl::StrCat(size) == base ? size : 0;
}

// The types are those that Amp's decoder would give.
ScalarType IntegerType(bool is_signed, int bits) {
  const std::string word = is_signed ? "int256" : "uint256";
  if (bits == 256) return {word, "TEXT", "Utf8"};
  if (bits > 120) return {word, "DECIMAL(76, 0)", "Decimal256(76, 0)", true};
  if (bits > 64) return {word, "DECIMAL(38, 0)", "Decimal128(38, 0)", true};
  const auto sized = [&](absl::string_view sql, int width) {
    return ScalarType{word, absl::StrCat(sql, is_signed ? "" : " UNSIGNED"),
                      absl::StrCat(is_signed ? "Int" : "UInt", width), true};
  };
  if (bits > 32) return sized("BIGINT", 64);
  if (bits > 16) return sized("INT", 32);
  return bits > 8 ? sized("SMALLINT", 16) : sized("TINYINT", 8);
}

// `decoded` is empty for a type that Amp does not know.
ScalarType ScalarTypeOf(absl::string_view base) {
  if (base == "address") return {"address", "BYTEA", "FixedSizeBinary(20)"};
  if (base == "bool") return {"bool", "BOOLEAN", "Boolean"};
  if (base == "bytes") return {"bytes", "BYTEA", "Binary"};
  if (base == "string") return {"string", "TEXT", "Utf8"};
  // A function is an address and a selector.
  if (const int size = base == "function" ? 24 : SizeAfter("bytes", base); size > 0 && size <= 32) {
    return {"bytes32", "BYTEA", absl::StrCat("FixedSizeBinary(", size, ")"), false, size % 32};
  }
  const bool is_signed = !absl::ConsumePrefix(&base, "u");
  const int bits = SizeAfter("int", base);
  return bits > 0 && bits <= 256 && bits % 8 == 0 ? IntegerType(is_signed, bits) : ScalarType{};
}

bool IsTuple(const AbiArgument& argument) { return argument.base == "tuple"; }

// A topic has only the hash of these.
bool IsHashed(const AbiArgument& argument) {
  return argument.indexed && (IsTuple(argument) || !argument.lengths.empty() ||
                              argument.base == "string" || argument.base == "bytes");
}

// Stops counting above the limit. A `[]` counts as one element.
uint64_t CountValues(const std::vector<AbiArgument>& arguments) {
  const auto capped = [](uint64_t count) { return std::min(count, kMaxEventValues + 1); };
  uint64_t sum = 0;
  for (const AbiArgument& one : arguments) {
    uint64_t count = IsTuple(one) ? CountValues(one.components) : 1;
    for (const auto& length : one.lengths) count = capped(count * capped(length.value_or(1)));
    sum = capped(sum + count);
  }
  return sum;
}

std::optional<std::string> WhyNotDecoded(const std::vector<AbiArgument>& arguments, size_t depth) {
  for (const AbiArgument& one : arguments) {
    const size_t nesting = depth + one.lengths.size() + (IsTuple(one) ? 1 : 0);
    if (nesting > kMaxEventNesting) {
      return absl::StrCat("it nests arrays and tuples more than ", kMaxEventNesting, " deep");
    }
    if (IsTuple(one) && one.components.empty()) return "Amp cannot decode an empty tuple";
    if ((!IsTuple(one) && ScalarTypeOf(one.base).decoded.empty()) ||
        std::ranges::count(one.lengths, std::optional<uint64_t>(0)) > 0) {
      return absl::StrCat("Amp cannot decode the type ", one.base, BracketsOf(one));
    }
    if (auto why = WhyNotDecoded(one.components, nesting)) return why;
  }
  return std::nullopt;
}

std::string DecodedType(const AbiArgument& argument) {
  if (IsHashed(argument)) return "bytes32";
  if (!IsTuple(argument)) return ScalarTypeOf(argument.base).decoded + BracketsOf(argument);
  const auto append = [](std::string* out, const AbiArgument& one) { *out += DecodedType(one); };
  return absl::StrCat("(", absl::StrJoin(argument.components, ",", append), ")",
                      BracketsOf(argument));
}

// The same in Arrow's words.
std::string DecodedArrowType(const AbiArgument& argument) {
  std::string type = ScalarTypeOf(ScalarTypeOf(argument.base).decoded).arrow;
  for (size_t at = 0; at < argument.components.size(); ++at) {
    absl::StrAppend(&type, at == 0 ? "Struct(\"c" : ", \"c", at,
                    "\": ", DecodedArrowType(argument.components[at]));
  }
  if (IsTuple(argument)) type += ')';
  for (const std::optional<uint64_t>& length : argument.lengths) {
    type = length.has_value() ? absl::StrCat("FixedSizeList(", *length, " x ", type, ")")
                              : absl::StrCat("List(", type, ")");
  }
  return type;
}

bool HasFixedArray(const AbiArgument& argument) {
  return std::ranges::any_of(argument.lengths, [](auto length) { return length.has_value(); }) ||
         std::ranges::any_of(argument.components, HasFixedArray);
}

std::string ArrowCast(absl::string_view value, absl::string_view type) {
  return absl::StrCat("arrow_cast(", value, ", '", type, "')");
}

// The type of an array, or of a part of one. `cut_to` is above 0 if that of any part is.
//
// A tuple keeps the decoder's names here: `c0`, `c1`. Only a cast by position could rename them,
// and Amp's SQL engine is moving to casts by name: April's already has for a tuple on its own.
ScalarType TypeInArray(const AbiArgument& argument) {
  ScalarType type = ScalarTypeOf(argument.base);
  for (size_t at = 0; at < argument.components.size(); ++at) {
    const ScalarType part = TypeInArray(argument.components[at]);
    absl::StrAppend(&type.sql, at == 0 ? "STRUCT<c" : ", c", at, " ", part.sql);
    absl::StrAppend(&type.arrow, at == 0 ? "Struct(\"c" : ", \"c", at, "\": ", part.arrow);
    type.is_narrow_integer |= part.is_narrow_integer;
    type.cut_to = std::max(type.cut_to, part.cut_to);
  }
  if (IsTuple(argument)) {
    // Two in a row would be read as a shift.
    type.sql += type.sql.ends_with('>') ? " >" : ">";
    type.arrow += ')';
  }
  for (size_t left = argument.lengths.size(); left > 0; --left) {
    type.sql += "[]";
    type.arrow = absl::StrCat("List(", type.arrow, ")");
  }
  return type;
}

std::vector<std::string> ArgumentNames(const std::vector<AbiArgument>& arguments, bool as_columns) {
  std::vector<std::string> names;
  for (const AbiArgument& one : arguments) {
    std::string name = SnakeCase(one.name, "arg");
    if (name.empty()) name = absl::StrCat("arg", names.size());
    if (IsHashed(one)) name += "_hash";
    if (as_columns && std::ranges::count(kLogColumns, name) > 0) name.insert(0, "arg_");
    names.push_back(name);
  }
  return DistinctNames(names);
}

// The exact value, given what the decoder made of it. Unset if SQL cannot get it.
std::optional<std::string> ExactValue(const AbiArgument& argument, std::string decoded) {
  if (IsHashed(argument)) return decoded;
  const bool is_array = !argument.lengths.empty();
  if (IsTuple(argument) && !is_array) {
    std::vector<std::string> fields = ArgumentNames(argument.components, /*as_columns=*/false);
    for (size_t at = 0; at < fields.size(); ++at) {
      const auto value =
          ExactValue(argument.components[at], absl::StrCat(decoded, "['c", at, "']"));
      if (!value.has_value()) return std::nullopt;
      fields[at] = absl::StrCat("'", fields[at], "', ", *value);
    }
    return absl::StrCat("named_struct(", absl::StrJoin(fields, ", "), ")");
  }
  const ScalarType type = is_array ? TypeInArray(argument) : ScalarTypeOf(argument.base);
  if (is_array && type.cut_to > 0) return std::nullopt;
  // April's cast from a fixed list to a list fails the job unless their elements have one name.
  if (HasFixedArray(argument)) decoded = ArrowCast(decoded, DecodedArrowType(argument));
  if (type.is_narrow_integer) decoded = absl::StrCat("TRY_CAST(", decoded, " AS ", type.sql, ")");
  if (type.cut_to > 0) {
    decoded = absl::StrCat("decode(left(encode(", ArrowCast(decoded, "Binary"), ", 'hex'), ",
                           2 * type.cut_to, "), 'hex')");
  }
  // The cast also gives a list one schema in all releases, which name its elements differently.
  return is_array || type.cut_to > 0 ? ArrowCast(decoded, type.arrow) : decoded;
}

size_t CountIndexed(const AbiEvent& event) {
  return std::ranges::count_if(event.arguments, &AbiArgument::indexed);
}

// ERC-20's Transfer and ERC-721's have the same first topic, and differ in the number of topics.
std::vector<std::string> LogConditions(const AbiEvent& event,
                                       const std::set<std::string>& addresses) {
  std::vector<std::string> all = {absl::StrCat("topic0 = evm_topic('", SignatureOf(event), "')")};
  const size_t indexed = CountIndexed(event);
  if (indexed > 0) all.push_back(absl::StrCat("topic", indexed, " IS NOT NULL"));
  if (indexed < kMaxIndexedArguments) all.push_back(absl::StrCat("topic", indexed + 1, " IS NULL"));
  if (!addresses.empty()) {
    const auto append = [](std::string* out, const std::string& digits) {
      absl::StrAppend(out, "arrow_cast(x'", digits, "', 'FixedSizeBinary(20)')");
    };
    all.push_back(absl::StrCat("address IN (", absl::StrJoin(addresses, ", ", append), ")"));
  }
  return all;
}

}  // namespace

std::optional<std::string> WhyNoTable(const AbiEvent& event) {
  if (event.anonymous) return "it is anonymous, so no topic tells its logs from others";
  if (CountIndexed(event) > kMaxIndexedArguments) {
    return absl::StrCat("a log has room for only ", kMaxIndexedArguments, " indexed arguments");
  }
  if (auto why = WhyNotDecoded(event.arguments, 0)) return why;
  if (CountValues(event.arguments) > kMaxEventValues) {
    return absl::StrCat("it has more than ", kMaxEventValues, " values");
  }
  return std::nullopt;
}

EventQuery QueryOf(const AbiEvent& event, absl::string_view alias,
                   const std::set<std::string>& addresses) {
  EventQuery query;
  const std::vector<std::string> names = ArgumentNames(event.arguments, /*as_columns=*/true);
  std::vector<std::string> parameters;
  std::string columns;
  for (size_t at = 0; at < names.size(); ++at) {
    const AbiArgument& one = event.arguments[at];
    parameters.push_back(absl::StrCat(DecodedType(one), one.indexed ? " indexed a" : " a", at));
    if (const auto value = ExactValue(one, absl::StrCat(kDecodedLog, "['a", at, "']"))) {
      absl::StrAppend(&columns, ",\n  ", *value, " AS \"", names[at], "\"");
      if (one.lengths.empty() && (one.base == "uint256" || one.base == "int256"))
        query.text_numbers.insert(names[at]);
    } else {
      query.left_out.push_back(names[at]);
    }
  }

  const std::string select = absl::StrCat("SELECT ", absl::StrJoin(kLogColumns, ", "));
  const auto from_logs = [&](absl::string_view newline) {
    return absl::StrCat(
        newline, "FROM \"", alias, "\".logs", newline, "WHERE ",
        absl::StrJoin(LogConditions(event, addresses), absl::StrCat(newline, "  AND ")));
  };
  if (columns.empty()) {
    query.sql = select + from_logs("\n");
  } else {
    query.sql = absl::StrCat(select, columns, "\nFROM (\n  ", select,
                             ",\n    evm_decode_log(topic1, topic2, topic3, data, '", event.name,
                             "(", absl::StrJoin(parameters, ", "), ")') AS ", kDecodedLog,
                             from_logs("\n  "), "\n)");
  }
  return query;
}

}  // namespace ampgw::project
