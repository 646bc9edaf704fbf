// What an apply leaves with its caller, so that another replica can go on with it. The gateway
// keeps nothing. They grant nothing either: without them, a caller may apply whatever the plan has
// become.
//
// Each is a token of the kind `a1` (call/token.h) under a key. Its user says what the fields are.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/map.h"

namespace ampgw::project {

class Checkpoints {
 public:
  using Fields = std::vector<std::string>;
  using Sealed = google::protobuf::Map<std::string, std::string>;

  // INVALID_ARGUMENT if one is damaged.
  static absl::StatusOr<Checkpoints> Open(const Sealed& sealed);

  bool empty() const { return fields_.empty(); }
  const std::map<std::string, Fields>& all() const { return fields_; }
  // Null if there is none.
  const Fields* Find(const std::string& key) const;

  // Says whether that changed it.
  bool Set(const std::string& key, Fields fields);
  // The key must be set.
  void SealInto(const std::string& key, Sealed& sealed) const;

 private:
  std::map<std::string, Fields> fields_;
};

absl::Status DamagedCheckpoints();

// A figure and when it was last seen to improve: what a limit on a wait needs to go on counting.
struct Mark {
  // Unset unless `fields` are those of a mark.
  static std::optional<Mark> From(const Checkpoints::Fields* fields);
  Checkpoints::Fields ToFields() const;

  double figure = 0;
  // On Amp's clock.
  absl::Time at;
};

}  // namespace ampgw::project
