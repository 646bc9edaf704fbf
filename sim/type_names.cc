#include "sim/type_names.h"

#include <map>
#include <set>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ampsim {
namespace {

const std::map<std::string, std::string> kSqlIntegerTypes = {{"tinyint", "Int8"},
                                                             {"smallint", "Int16"},
                                                             {"int", "Int32"},
                                                             {"integer", "Int32"},
                                                             {"bigint", "Int64"}};
const std::map<std::string, std::string> kOtherSqlTypes = {{"boolean", "Boolean"},
                                                           {"bytea", "Binary"},
                                                           {"double", "Float64"},
                                                           {"text", "Utf8View"},
                                                           {"varchar", "Utf8View"}};
const std::set<std::string> kArrowTypeWords = {"Boolean", "Int8",    "Int16",  "Int32",
                                               "Int64",   "UInt8",   "UInt16", "UInt32",
                                               "UInt64",  "Float64", "Binary", "Utf8"};

Json TypeWith(const char* name, const Json& arguments) { return Json::object({{name, arguments}}); }

std::vector<SqlToken> TokensOfType(const std::string& text) {
  auto tokens = Tokenize(text);
  if (!tokens) throw UnsupportedSql();
  return *tokens;
}

int NumberWithin(absl::string_view text, int least, int most) {
  int number = 0;
  if (!absl::SimpleAtoi(text, &number) || absl::StrCat(number) != text) throw UnsupportedSql();
  if (number < least || number > most) throw UnsupportedSql();
  return number;
}

// "(precision, scale)".
Json TakeDecimalArguments(SqlCursor& cursor, int max_precision) {
  cursor.Expect("(");
  const int precision = NumberWithin(cursor.TakeText(), 1, max_precision);
  cursor.Expect(",");
  const int scale = NumberWithin(cursor.TakeText(), 0, precision);
  cursor.Expect(")");
  return {precision, scale};
}

Json TakeSqlTypeAt(SqlCursor& cursor, int depth) {
  if (depth > kMaxSqlDepth) throw UnsupportedSql();
  const std::string& word = cursor.Peek().keyword;
  cursor.Skip();
  Json type;
  if (kSqlIntegerTypes.contains(word)) {
    type = (cursor.Take("unsigned") ? "U" : "") + kSqlIntegerTypes.at(word);
  } else if (kOtherSqlTypes.contains(word)) {
    type = kOtherSqlTypes.at(word);
  } else if (word == "decimal") {
    const Json arguments = TakeDecimalArguments(cursor, 76);
    type = TypeWith(arguments[0] > 38 ? "Decimal256" : "Decimal128", arguments);
  } else if (word == "struct" && cursor.Take("<")) {
    do {
      if (!cursor.Peek().is_name) throw UnsupportedSql();
      const std::string& name = cursor.TakeText();
      type["Struct"].push_back(NestedField(name, TakeSqlTypeAt(cursor, depth + 1)));
    } while (cursor.Take(","));
    cursor.Expect(">");
  } else {
    throw UnsupportedSql();
  }
  while (cursor.Take("[")) {
    if (++depth > kMaxSqlDepth) throw UnsupportedSql();
    cursor.Expect("]");
    type = TypeWith("List", NestedField("item", type));
  }
  return type;
}

Json TakeArrowType(SqlCursor& cursor, int depth) {
  if (depth > kMaxSqlDepth) throw UnsupportedSql();
  const std::string& word = cursor.TakeText();
  if (kArrowTypeWords.contains(word)) return word;
  if (word == "Decimal128") return TypeWith("Decimal128", TakeDecimalArguments(cursor, 38));
  if (word == "Decimal256") return TypeWith("Decimal256", TakeDecimalArguments(cursor, 76));
  cursor.Expect("(");
  Json type;
  if (word == "FixedSizeBinary") {
    type[word] = NumberWithin(cursor.TakeText(), 1, 1 << 30);
  } else if (word == "List") {
    type[word] = NestedField("item", TakeArrowType(cursor, depth + 1));
  } else if (word == "FixedSizeList") {
    const int length = NumberWithin(cursor.TakeText(), 1, 1 << 30);
    cursor.Expect("x");
    type[word] = Json::array({NestedField("item", TakeArrowType(cursor, depth + 1)), length});
  } else if (word == "Struct") {
    do {
      const std::string& name = cursor.TakeText();
      cursor.Expect(":");
      type[word].push_back(NestedField(name, TakeArrowType(cursor, depth + 1)));
    } while (cursor.Take(","));
  } else {
    throw UnsupportedSql();
  }
  cursor.Expect(")");
  return type;
}

Json TypeOfSolidityWord(absl::string_view word) {
  if (word == "address") return TypeWith("FixedSizeBinary", 20);
  if (word == "bool") return "Boolean";
  if (word == "bytes") return "Binary";
  if (word == "string") return "Utf8";
  if (absl::ConsumePrefix(&word, "bytes")) {
    return TypeWith("FixedSizeBinary", NumberWithin(word, 1, 32));
  }
  const char* sign = absl::ConsumePrefix(&word, "u") ? "U" : "";
  if (!absl::ConsumePrefix(&word, "int")) throw UnsupportedSql();
  const int bits = word.empty() ? 256 : NumberWithin(word, 8, 256);
  if (bits % 8 != 0) throw UnsupportedSql();
  for (const int width : {8, 16, 32, 64}) {
    if (bits <= width) return absl::StrCat(sign, "Int", width);
  }
  if (bits < 128) return TypeWith("Decimal128", {38, 0});
  return bits < 256 ? TypeWith("Decimal256", {76, 0}) : Json("Utf8");
}

Json TakeSolidityType(SqlCursor& cursor, const std::string& element, int depth) {
  if (depth > kMaxSqlDepth) throw UnsupportedSql();
  Json type;
  if (cursor.Take("(")) {
    Json fields = Json::array();
    do {
      const Json component = TakeSolidityType(cursor, element, depth + 1);
      fields.push_back(NestedField(absl::StrCat("c", fields.size()), component));
    } while (cursor.Take(","));
    cursor.Expect(")");
    type = TypeWith("Struct", fields);
  } else {
    type = TypeOfSolidityWord(cursor.TakeText());
  }
  while (cursor.Take("[")) {
    if (++depth > kMaxSqlDepth) throw UnsupportedSql();
    const Json field = NestedField(element, type);
    if (cursor.Take("]")) {
      type = TypeWith("List", field);
      continue;
    }
    const int length = NumberWithin(cursor.TakeText(), 1, 1 << 30);
    type = TypeWith("FixedSizeList", Json::array({field, length}));
    cursor.Expect("]");
  }
  return type;
}

}  // namespace

Json TakeSqlType(SqlCursor& cursor) { return TakeSqlTypeAt(cursor, 0); }

Json ArrowTypeNamed(const std::string& text) {
  const std::vector<SqlToken> tokens = TokensOfType(text);
  SqlCursor cursor(tokens);
  Json type = TakeArrowType(cursor, 0);
  if (!cursor.AtEnd()) throw UnsupportedSql();
  return type;
}

Json DecodedLogType(const std::string& signature, const std::string& element) {
  const std::vector<SqlToken> tokens = TokensOfType(signature);
  SqlCursor cursor(tokens);
  cursor.Skip();  // The event's name.
  cursor.Expect("(");
  Json topics = Json::array();
  Json data = Json::array();
  do {
    const std::string& word = cursor.Peek().text;
    const bool is_word =
        word != "(" && word != "string" && word != "bytes" && cursor.Peek(1).keyword != "[";
    const Json type = TakeSolidityType(cursor, element, 0);
    const bool indexed = cursor.Take("indexed");
    if (cursor.Peek().keyword == "," || cursor.Peek().keyword == ")") throw UnsupportedSql();
    // A topic has only the hash of what may not fit it.
    const Json field = NestedField(cursor.TakeText(),
                                   indexed && !is_word ? TypeWith("FixedSizeBinary", 32) : type);
    (indexed ? topics : data).push_back(field);
  } while (cursor.Take(","));
  cursor.Expect(")");
  if (!cursor.AtEnd() || topics.size() > 3) throw UnsupportedSql();
  topics.insert(topics.end(), data.begin(), data.end());
  return TypeWith("Struct", topics);
}

Json NestedField(const std::string& name, const Json& type) {
  return {{"name", name}, {"data_type", type},        {"nullable", true},
          {"dict_id", 0}, {"dict_is_ordered", false}, {"metadata", Json::object()}};
}

}  // namespace ampsim
