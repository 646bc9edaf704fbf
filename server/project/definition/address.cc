#include "server/project/definition/address.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/call/error.h"

namespace ampgw::project {
namespace {

constexpr size_t kAddressDigits = 40;

// The lane (x, y) is at x + 5y.
using KeccakState = std::array<uint64_t, 25>;

void KeccakTheta(KeccakState& lanes) {
  std::array<uint64_t, 5> parity{};
  for (size_t at = 0; at < lanes.size(); ++at) parity[at % 5] ^= lanes[at];
  for (size_t at = 0; at < lanes.size(); ++at) {
    lanes[at] ^= parity[(at + 4) % 5] ^ std::rotl(parity[(at + 1) % 5], 1);
  }
}

void KeccakRhoPi(KeccakState& lanes) {
  size_t x = 1;
  size_t y = 0;
  uint64_t moving = lanes[1];
  for (int step = 1; step <= 24; ++step) {
    x = std::exchange(y, (2 * x + 3 * y) % 5);
    moving = std::exchange(lanes[x + 5 * y], std::rotl(moving, step * (step + 1) / 2));
  }
}

void KeccakChi(KeccakState& lanes) {
  const KeccakState before = lanes;
  for (size_t at = 0; at < lanes.size(); ++at) {
    const size_t row = at - at % 5;
    lanes[at] ^= ~before[row + (at + 1) % 5] & before[row + (at + 2) % 5];
  }
}

// Keccak-256 of fewer than 136 bytes, which is the first four lanes. The steps are those of
// FIPS 202, with Ethereum's older padding. OpenSSL has it only from 3.2.
KeccakState KeccakOfOneBlock(absl::string_view text) {
  KeccakState lanes{};
  const auto absorb = [&lanes](size_t at, uint64_t byte) { lanes[at / 8] ^= byte << (at % 8 * 8); };
  for (size_t at = 0; at < text.size(); ++at) absorb(at, static_cast<uint8_t>(text[at]));
  absorb(text.size(), 0x01);
  absorb(135, 0x80);

  // A shift register gives the bits of each round's constant.
  unsigned bits = 1;
  for (int round = 0; round < 24; ++round) {
    KeccakTheta(lanes);
    KeccakRhoPi(lanes);
    KeccakChi(lanes);
    for (int place = 1; place <= 64; place *= 2) {
      lanes[0] ^= uint64_t{bits & 1} << (place - 1);
      bits = (bits << 1) ^ ((bits & 0x80) != 0 ? 0x171 : 0);
    }
  }
  return lanes;
}

// A letter is a capital if the hash has 8 or more as its digit in the same place.
std::string WithChecksum(std::string lower) {
  const KeccakState hash = KeccakOfOneBlock(lower);
  for (size_t at = 0; at < lower.size(); ++at) {
    const uint64_t byte = hash[at / 16] >> (at / 2 % 8 * 8);
    if ((byte & (at % 2 == 0 ? 0x80 : 0x08)) != 0) lower[at] = absl::ascii_toupper(lower[at]);
  }
  return lower;
}

}  // namespace

absl::Status CheckAddress(absl::string_view text) {
  absl::string_view digits = text;
  if (!absl::ConsumePrefix(&digits, "0x") || digits.size() != kAddressDigits ||
      !std::all_of(digits.begin(), digits.end(), absl::ascii_isxdigit)) {
    return call::InvalidRequest(
        absl::StrCat("address ", call::Quoted(text), " is not 0x and 40 hexadecimal digits"));
  }
  const std::string lower = absl::AsciiStrToLower(digits);
  if (digits == lower || digits == absl::AsciiStrToUpper(digits) || digits == WithChecksum(lower)) {
    return absl::OkStatus();
  }
  return call::InvalidRequest(absl::StrCat(
      "address ", call::Quoted(text), " fails its checksum (EIP-55), so it probably has a typo"));
}

}  // namespace ampgw::project
