#include "server/call/proto_time.h"

#include <algorithm>
#include <cstdint>

namespace ampgw::call {

google::protobuf::Timestamp ToProto(absl::Time time) {
  constexpr absl::Time kYear1 = absl::FromUnixSeconds(-62'135'596'800);
  constexpr absl::Time kYear9999 = absl::FromUnixSeconds(253'402'300'799);
  const timespec parts = absl::ToTimespec(std::clamp(time, kYear1, kYear9999));
  google::protobuf::Timestamp proto;
  proto.set_seconds(parts.tv_sec);
  proto.set_nanos(static_cast<int32_t>(parts.tv_nsec));
  return proto;
}

google::protobuf::Duration ToProto(absl::Duration duration) {
  constexpr absl::Duration kLongest = absl::Seconds(315'576'000'000);
  duration = std::clamp(duration, -kLongest, kLongest);
  google::protobuf::Duration proto;
  proto.set_seconds(absl::IDivDuration(duration, absl::Seconds(1), &duration));
  proto.set_nanos(static_cast<int32_t>(absl::ToInt64Nanoseconds(duration)));
  return proto;
}

absl::Time FromProto(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

absl::Duration FromProto(const google::protobuf::Duration& duration) {
  return absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
}

}  // namespace ampgw::call
