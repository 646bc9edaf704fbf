#pragma once

// Single values, as people read them.

#include <cstdint>
#include <string>

#include "absl/strings/str_join.h"
#include "amp/gateway/v1/common.pb.h"
#include "client/cli/terminal/text.h"

namespace ampgw::cli {

namespace v1 = amp::gateway::v1;

// `1,234,567`.
std::string FormatCount(uint64_t count);
// `1 error`, `2 errors`.
std::string CountOf(int64_t count, const std::string& noun);
// `1.5 MiB`.
std::string FormatBytes(int64_t bytes);
// The two largest units: `45s`, `3m20s`, `2d4h`.
std::string FormatSeconds(int64_t seconds);
// `2026-04-01T12:00:00Z`.
std::string FormatTime(const google::protobuf::Timestamp& time);
// `62%`. Only a whole is `100%`.
std::string FormatPercent(double fraction);
// `eu/42`, as commands take it.
std::string FormatJob(const std::string& controller, int64_t id);
std::string FormatJob(const v1::Job& job);
// Cuts a hash, alone or as a dataset's revision, to its first 12 digits.
std::string ShortHash(const std::string& text);
// `PROVIDER_NOT_FOUND: no provider for mainnet`.
std::string FormatError(const v1::JobError& error);
// A job's status as Amp spells it, in its colour.
Span StatusSpan(const std::string& status);
// An enum value without its prefix: `ALREADY_RUNNING`.
std::string EnumName(const google::protobuf::EnumValueDescriptor& value);
// The same as words: `already running`.
std::string EnumWords(const google::protobuf::EnumDescriptor& type, int number);

// The versions of a row that has `versions` and `unversioned`. With none, `none` and the hash.
template <typename Row>
std::string FormatVersions(const Row& row, const std::string& hash) {
  if (!row.unversioned()) return absl::StrJoin(row.versions(), ",");
  return "none (@" + ShortHash(hash) + ")";
}
// Commands to paste: indented, one a line.
Lines CommandLines(const google::protobuf::RepeatedPtrField<std::string>& commands);

}  // namespace ampgw::cli
