// A contract's ABI, as far as its events go.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace ampgw::project {

// An event's argument, or a tuple's component. Its texts follow Solidity's grammar, so they need no
// escaping in SQL or JSON.
struct AbiArgument {
  // May be empty.
  std::string name;
  // The type without its brackets, and with no alias: `uint256`, `tuple` or `Library.Kind`.
  std::string base;
  // One for each pair of brackets, from left to right. Unset for `[]`.
  std::vector<std::optional<uint64_t>> lengths;
  std::vector<AbiArgument> components;
  bool indexed = false;
};

struct AbiEvent {
  std::string name;
  std::vector<AbiArgument> arguments;
  bool anonymous = false;
};

// At least one, in the ABI's order. `text` is a bare ABI, Foundry's or Hardhat's artifact, solc's
// metadata or Etherscan's answer. An error is INVALID_DOCUMENT, and names the cause.
absl::StatusOr<std::vector<AbiEvent>> ParseAbi(absl::string_view text);

// A bare ABI with only the events of `text`, which gives the same tables. An artifact also holds
// megabytes of code. An error is INVALID_DOCUMENT, and names the cause.
absl::StatusOr<std::string> OnlyEvents(absl::string_view text);

// Its entry in such an ABI.
std::string JsonOf(const AbiEvent& event);

// The text whose hash is the event's first topic: `Transfer(address,address,uint256)`.
std::string SignatureOf(const AbiEvent& event);

// Such as `[2][]`.
std::string BracketsOf(const AbiArgument& argument);

}  // namespace ampgw::project
