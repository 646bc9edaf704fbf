#include "server/json/document.h"

#include <cmath>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/json/tape.h"
#include "server/json/writer.h"

namespace ampgw::json {
namespace {

using Rewrite = std::function<std::string(absl::string_view)>;

absl::string_view KindName(Kind kind) {
  constexpr absl::string_view kNames[] = {"null",     "a boolean", "a boolean", "a number",
                                          "a string", "an array",  "an object"};
  return kNames[static_cast<int>(kind)];
}

// Such as `.jobs[2].id`.
std::string PathTo(const Tape& tape, uint32_t target) {
  std::string path;
  for (uint32_t at = 0; at != target;) {
    const uint32_t key_nodes = tape.nodes[at].kind == Kind::kObject ? 1 : 0;
    size_t position = 0;
    for (at += 1 + key_nodes; tape.Skip(at) <= target; ++position) at = tape.Skip(at) + key_nodes;
    absl::StrAppend(&path, key_nodes == 1 ? absl::StrCat(".", tape.Text(at - 1))
                                          : absl::StrCat("[", position, "]"));
  }
  return path;
}

void AppendJson(const Tape& tape, uint32_t index, const Rewrite& rewrite, std::string& out) {
  const Kind kind = tape.nodes[index].kind;
  if (kind == Kind::kString) {
    out += rewrite ? Quote(rewrite(tape.Text(index))) : Quote(tape.Text(index));
  } else if (kind == Kind::kNumber) {
    absl::StrAppend(&out, tape.Text(index));
  } else if (kind < Kind::kArray) {
    out += kind == Kind::kNull ? "null" : kind == Kind::kTrue ? "true" : "false";
  } else {
    const bool object = kind == Kind::kObject;
    out += object ? '{' : '[';
    size_t count = 0;
    for (uint32_t child = index + 1; child < tape.Skip(index); child = tape.Skip(child), ++count) {
      if (count > 0) out += object && count % 2 == 1 ? ':' : ',';
      AppendJson(tape, child, rewrite, out);
    }
    out += object ? '}' : ']';
  }
}

}  // namespace

bool Value::present() const { return !missing() && tape_->nodes[index_].kind != Kind::kNull; }
bool Value::is_string() const { return !missing() && tape_->nodes[index_].kind == Kind::kString; }
bool Value::is_number() const { return !missing() && tape_->nodes[index_].kind == Kind::kNumber; }
bool Value::is_object() const { return !missing() && tape_->nodes[index_].kind == Kind::kObject; }
bool Value::is_array() const { return !missing() && tape_->nodes[index_].kind == Kind::kArray; }
bool Value::is_bool() const { return present() && tape_->nodes[index_].kind <= Kind::kTrue; }

Value Value::operator[](absl::string_view key) const {
  if (missing()) return *this;
  if (is_object()) {
    for (uint32_t at = index_ + 1; at < tape_->Skip(index_); at = tape_->Skip(at + 1)) {
      if (tape_->Text(at) == key) return {tape_, at + 1};
    }
  } else if (present()) {
    Fail("an object");
  }
  return {tape_, index_, key.empty() ? "" : key};
}

std::vector<Value> Value::Items() const {
  std::vector<Value> items;
  if (!is_array()) {
    Fail("an array");
    return items;
  }
  for (uint32_t at = index_ + 1; at < tape_->Skip(index_); at = tape_->Skip(at)) {
    items.push_back(Value(tape_, at));
  }
  return items;
}

std::vector<Member> Value::Members() const {
  std::vector<Member> members;
  if (!is_object()) {
    Fail("an object");
    return members;
  }
  for (uint32_t at = index_ + 1; at < tape_->Skip(index_); at = tape_->Skip(at + 1)) {
    members.push_back({tape_->Text(at), Value(tape_, at + 1)});
  }
  return members;
}

std::vector<Value> Value::ItemsIfAny() const { return present() ? Items() : std::vector<Value>(); }

std::vector<Member> Value::MembersIfAny() const {
  return present() ? Members() : std::vector<Member>();
}

std::string Value::String() const {
  if (is_string()) return std::string(tape_->Text(index_));
  Fail("a string");
  return "";
}

bool Value::Bool() const {
  if (is_bool()) return tape_->nodes[index_].kind == Kind::kTrue;
  Fail("a boolean");
  return false;
}

int64_t Value::Int64() const {
  int64_t number = 0;
  if (is_number() && absl::SimpleAtoi(tape_->Text(index_), &number)) return number;
  Fail("a 64-bit integer");
  return 0;
}

uint64_t Value::Uint64() const {
  uint64_t number = 0;
  if (is_number() && absl::SimpleAtoi(tape_->Text(index_), &number)) return number;
  Fail("an unsigned 64-bit integer");
  return 0;
}

double Value::Double() const {
  double number = 0;
  if (is_number() && absl::SimpleAtod(tape_->Text(index_), &number) && std::isfinite(number)) {
    return number;
  }
  Fail("a finite number");
  return 0;
}

absl::Time Value::Time() const {
  if (is_number()) return absl::UnixEpoch() + absl::Seconds(Double());
  absl::Time time;
  if (is_string() && absl::ParseTime(absl::RFC3339_full, tape_->Text(index_), &time, nullptr)) {
    return time;
  }
  Fail("an RFC 3339 time");
  return absl::UnixEpoch();
}

std::string Value::Json(const Rewrite& rewrite) const {
  std::string text;
  if (!missing()) AppendJson(*tape_, index_, rewrite, text);
  return text;
}

void Value::Fail(absl::string_view expected) const {
  if (!tape_->mistake.empty()) return;
  std::string path = PathTo(*tape_, index_);
  if (missing()) absl::StrAppend(&path, ".", missing_key_);
  tape_->mistake =
      absl::StrCat(absl::StripPrefix(path, "."), path.empty() ? "" : ": ", "expected ", expected,
                   ", found ", missing() ? "nothing" : KindName(tape_->nodes[index_].kind));
}

Document::Document(std::unique_ptr<Tape> tape) : tape_(std::move(tape)) {}
Document::Document(Document&&) noexcept = default;
Document& Document::operator=(Document&&) noexcept = default;
Document::~Document() = default;

absl::StatusOr<Document> Document::Parse(absl::string_view text, int max_depth) {
  auto tape = std::make_unique<Tape>();
  const absl::Status status = ParseInto(*tape, text, {max_depth, /*refuse_repeated_keys=*/false});
  if (!status.ok()) return status;
  return Document(std::move(tape));
}

absl::StatusOr<Document> Document::ParseObject(absl::string_view field, absl::string_view text,
                                               int max_depth) {
  Document document(std::make_unique<Tape>());
  absl::Status status =
      ParseInto(*document.tape_, text, {max_depth, /*refuse_repeated_keys=*/true});
  if (status.ok() && !document.root().is_object()) {
    document.root().Fail("an object");
    status = document.status();
  }
  if (status.ok()) return document;
  return call::Error(absl::StatusCode::kInvalidArgument, reason::kInvalidDocument,
                     absl::StrCat(field, " is not a JSON object: ", status.message()));
}

absl::Status Document::status() const {
  return tape_->mistake.empty() ? absl::OkStatus() : absl::InvalidArgumentError(tape_->mistake);
}

}  // namespace ampgw::json
