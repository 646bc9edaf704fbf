#include "server/project/checkpoints.h"

#include <cstdint>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/call/token.h"

namespace ampgw::project {
namespace {

constexpr char kKind[] = "a1";

}  // namespace

absl::Status DamagedCheckpoints() {
  return call::Error(absl::StatusCode::kInvalidArgument, reason::kInvalidResumeToken,
                     "checkpoints are damaged or incomplete: send all that the responses gave");
}

absl::StatusOr<Checkpoints> Checkpoints::Open(const Sealed& sealed) {
  Checkpoints opened;
  for (const auto& [key, token] : sealed) {
    std::optional<Fields> fields = call::OpenToken(kKind, token);
    if (!fields) return DamagedCheckpoints();
    opened.fields_[key] = *std::move(fields);
  }
  return opened;
}

const Checkpoints::Fields* Checkpoints::Find(const std::string& key) const {
  const auto found = fields_.find(key);
  return found == fields_.end() ? nullptr : &found->second;
}

bool Checkpoints::Set(const std::string& key, Fields fields) {
  Fields& held = fields_[key];
  return std::exchange(held, std::move(fields)) != held;
}

void Checkpoints::SealInto(const std::string& key, Sealed& sealed) const {
  sealed[key] = call::SealToken(kKind, fields_.at(key));
}

std::optional<Mark> Mark::From(const Checkpoints::Fields* fields) {
  double figure = 0;
  int64_t nanos = 0;
  if (fields == nullptr || fields->size() != 2 || !absl::SimpleAtod((*fields)[0], &figure) ||
      !absl::SimpleAtoi((*fields)[1], &nanos)) {
    return std::nullopt;
  }
  return Mark{figure, absl::FromUnixNanos(nanos)};
}

Checkpoints::Fields Mark::ToFields() const {
  return {absl::StrFormat("%.17g", figure), absl::StrCat(absl::ToUnixNanos(at))};
}

}  // namespace ampgw::project
