// The declarations of the RPCs agree with the protos, by which clients decide what to retry.
#include "google/protobuf/descriptor.pb.h"
#include "gtest/gtest.h"
#include "server/services/method.h"

namespace ampgw::test {
namespace {

TEST(Methods, WriteUnlessTheProtoSaysThatTheyHaveNoSideEffects) {
  for (const services::Method& method : services::AllMethods()) {
    EXPECT_EQ(method.kind.writes, method.descriptor->options().idempotency_level() !=
                                      google::protobuf::MethodOptions::NO_SIDE_EFFECTS)
        << method.descriptor->name();
  }
}

TEST(Methods, ThatStreamAreLongLived) {
  for (const services::Method& method : services::AllMethods()) {
    EXPECT_TRUE(method.kind.long_lived || !method.descriptor->server_streaming())
        << method.descriptor->name();
  }
}

}  // namespace
}  // namespace ampgw::test
