// Checked reading of JSON.
//
// Reading a value as the wrong type, or a required key that is missing, gives an empty value and
// records the first such mistake in the Document. So a decoder is straight-line code, and its
// caller checks status() once.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace ampgw::json {

inline constexpr int kDefaultMaxDepth = 64;

struct Tape;
struct Member;

// A place in a Document, which must outlive it. It may be a key that is not there.
class Value {
 public:
  // False for null and for a missing key.
  bool present() const;
  bool is_string() const;
  bool is_number() const;
  bool is_bool() const;
  bool is_object() const;
  bool is_array() const;

  // A key of an object; a key of something absent is absent. `key` must outlive the result.
  Value operator[](absl::string_view key) const;
  std::vector<Value> Items() const;
  // In the document's order.
  std::vector<Member> Members() const;

  // Valid UTF-8.
  std::string String() const;
  bool Bool() const;
  // Exact: a fraction or a number out of range is a mistake.
  int64_t Int64() const;
  uint64_t Uint64() const;
  double Double() const;
  // RFC 3339 text, or Unix seconds.
  absl::Time Time() const;

  // These accept an absent value too.
  std::string StringOrEmpty() const { return present() ? String() : ""; }
  std::vector<Value> ItemsIfAny() const;
  std::vector<Member> MembersIfAny() const;

  // Compact text, with numbers exactly as they were written; empty for a missing key. `rewrite`,
  // if given, is applied to every string.
  std::string Json(const std::function<std::string(absl::string_view)>& rewrite = nullptr) const;

  // Records that this value is not what was `expected`, such as "a block number".
  void Fail(absl::string_view expected) const;

 private:
  friend class Document;

  Value(Tape* tape, uint32_t index, absl::string_view missing_key = {})
      : tape_(tape), index_(index), missing_key_(missing_key) {}

  bool missing() const { return missing_key_.data() != nullptr; }

  Tape* tape_;
  // The value's node; for a missing key, the node that lacks it.
  uint32_t index_;
  absl::string_view missing_key_;
};

struct Member {
  absl::string_view key;
  Value value;
};

class Document {
 public:
  // A leading byte-order mark is skipped. An error is INVALID_ARGUMENT, with the line and column.
  static absl::StatusOr<Document> Parse(absl::string_view text, int max_depth = kDefaultMaxDepth);
  // For a document that a person wrote: an object, in which no key repeats. The error has the
  // reason INVALID_DOCUMENT and names `field`.
  static absl::StatusOr<Document> ParseObject(absl::string_view field, absl::string_view text,
                                              int max_depth);

  Document(Document&&) noexcept;
  Document& operator=(Document&&) noexcept;
  ~Document();

  Value root() const { return {tape_.get(), 0}; }
  // The first mistake in reading, such as `jobs[2].id: expected an integer, found a string`. It
  // never quotes a value, since values can be secrets.
  absl::Status status() const;

 private:
  explicit Document(std::unique_ptr<Tape> tape);

  std::unique_ptr<Tape> tape_;
};

}  // namespace ampgw::json
