#include "sim/selection_fields.h"

#include <vector>

#include "sim/type_names.h"

namespace ampsim {
namespace {

// Each subquery could double a struct, so a short query could describe gigabytes.
constexpr size_t kMaxSelectedTypeBytes = size_t{1} << 20;

Json UnnamedField(const Json& type, bool nullable) {
  return {{"name", ""}, {"type", type}, {"nullable", nullable}};
}

const std::string& StringLiteral(const SqlExpression& value) {
  if (value.kind != SqlExpression::kString) throw UnsupportedSql();
  return value.text;
}

// The fields of one SELECT.
class SelectScope {
 public:
  SelectScope(const Json& source, const Features& features)
      : source_(source), features_(features) {}

  Json Fields(const std::vector<SelectedColumn>& columns) {
    Json fields = Json::array();
    for (const SelectedColumn& column : columns) {
      if (column.value.kind == SqlExpression::kColumn && column.value.text == "*") {
        Count(source_);
        fields.insert(fields.end(), source_.begin(), source_.end());
      } else {
        fields.push_back(FieldOf(column.value));
        fields.back()["name"] = column.name;
      }
    }
    return fields;
  }

 private:
  const Json& Count(const Json& copied) {
    bytes_ += Dump(copied).size();
    if (bytes_ > kMaxSelectedTypeBytes) throw UnsupportedSql();
    return copied;
  }

  Json FieldOf(const SqlExpression& value) {
    switch (value.kind) {
      case SqlExpression::kColumn:
        return Count(Column(value));
      case SqlExpression::kField:
        return StructField(value);
      case SqlExpression::kCast:
        return UnnamedField(value.type, FieldOf(value.arguments[0])["nullable"]);
      case SqlExpression::kTryCast:
        FieldOf(value.arguments[0]);
        return UnnamedField(value.type, true);
      case SqlExpression::kCall:
        return Call(value.text, value.arguments);
      default:
        throw UnsupportedSql();
    }
  }

  Json TypeOf(const SqlExpression& value) { return FieldOf(value)["type"]; }

  const Json& Column(const SqlExpression& column) const {
    // `a.b` can also be a struct's field.
    const Json* parent = FindField(source_, column.qualifier);
    if (column.text == "*" || (parent != nullptr && parent->at("type").contains("Struct"))) {
      throw UnsupportedSql();
    }
    if (const Json* field = FindField(source_, column.text)) return *field;
    throw NoSuchColumn(column.text);
  }

  Json StructField(const SqlExpression& value) {
    const SqlExpression& of = value.arguments[0];
    Json computed;
    const Json& parent = of.kind == SqlExpression::kColumn ? Column(of) : computed = FieldOf(of);
    const Json& type = parent.at("type");
    const Json* field = type.contains("Struct") ? FindField(type["Struct"], value.text) : nullptr;
    if (field == nullptr) throw UnsupportedSql();
    return UnnamedField(Count(field->at("data_type")),
                        parent.at("nullable") == true || field->at("nullable") == true);
  }

  Json Call(const std::string& function, const std::vector<SqlExpression>& arguments) {
    if (function == "evm_decode_log" && arguments.size() == 5) return DecodeLog(arguments);
    if (function == "named_struct" && arguments.size() % 2 == 0) return NamedStruct(arguments);
    if (arguments.size() != 2) throw UnsupportedSql();
    const SqlExpression& first = arguments[0];
    const SqlExpression& second = arguments[1];
    if (function == "arrow_cast") {
      const Json type = ArrowTypeNamed(StringLiteral(second));
      return UnnamedField(type, FieldOf(first)["nullable"]);
    }
    if (function == "encode" && StringLiteral(second) == "hex" && TypeOf(first) == "Binary") {
      return UnnamedField("Utf8", true);
    }
    if (function == "decode" && StringLiteral(second) == "hex" && TypeOf(first) == "Utf8") {
      return UnnamedField("Binary", true);
    }
    if (function == "left" && second.kind == SqlExpression::kNumber && TypeOf(first) == "Utf8") {
      return UnnamedField("Utf8", true);
    }
    throw UnsupportedSql();
  }

  Json DecodeLog(const std::vector<SqlExpression>& arguments) {
    const Json topic = Json::object({{"FixedSizeBinary", 32}});
    for (size_t at = 0; at < 4; ++at) {
      if (TypeOf(arguments[at]) != (at < 3 ? topic : Json("Binary"))) throw UnsupportedSql();
    }
    const char* element = features_.list_element ? "element" : "item";
    return UnnamedField(DecodedLogType(StringLiteral(arguments[4]), element), false);
  }

  Json NamedStruct(const std::vector<SqlExpression>& arguments) {
    Json type;
    for (size_t at = 0; at < arguments.size(); at += 2) {
      type["Struct"].push_back(
          NestedField(StringLiteral(arguments[at]), TypeOf(arguments[at + 1])));
    }
    return UnnamedField(type, true);
  }

  const Json& source_;
  const Features& features_;
  size_t bytes_ = 0;
};

}  // namespace

const Json* FindField(const Json& fields, const std::string& name) {
  for (const Json& field : fields) {
    if (field.contains("name") && field["name"] == name) return &field;
  }
  return nullptr;
}

Json SelectedFields(const Selection& selection, const Json& table, const Features& features) {
  Json fields = table;
  for (const auto& columns : selection) {
    fields = SelectScope(fields, features).Fields(columns);
  }
  return fields;
}

}  // namespace ampsim
