#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/call/trace_headers.h"

namespace ampgw::call {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

const std::string kIds = "0af7651916cd43dd8448eb211c80319c-00ad6b7169203331";
const std::string kParent = "00-" + kIds + "-01";

std::string Members(int count, const std::string& value) {
  std::vector<std::string> members(count);
  for (int index = 0; index < count; ++index) members[index] = absl::StrCat("k", index, "=", value);
  return absl::StrJoin(members, ",");
}

TEST(TraceHeadersTest, Traceparent) {
  for (const auto& [received, passed] :
       Cases{{kParent, kParent},
             {"00-" + kIds + "-00", "00-" + kIds + "-00"},
             {"cc-" + kIds + "-01-a-later-field", kParent},
             {kParent + "-a-later-field", ""},
             {absl::StrCat(kParent, ",", kParent), ""},
             {"ff-" + kIds + "-01", ""},
             {"00-" + kIds + "-0A", ""},
             {"00-" + std::string(32, '0') + "-00ad6b7169203331-01", ""},
             {"00-0af7651916cd43dd8448eb211c80319c-0000000000000000-01", ""},
             {kParent.substr(0, 54), ""}}) {
    EXPECT_EQ(Checked({received, "a=1"}), (TraceHeaders{passed, passed.empty() ? "" : "a=1"}))
        << received;
  }
}

TEST(TraceHeadersTest, Tracestate) {
  for (const auto& [received, passed] :
       Cases{{"a=1 ,\t, 1@b/c=x y", "a=1,1@b/c=x y"},
             {"A=1,b,c=,=d,e=f=g,h=\r\ni,j=\xc3\xa9,ok=1", "ok=1"},
             {Members(33, "v"), Members(32, "v")},
             {Members(6, std::string(100, 'v')), Members(4, std::string(100, 'v'))}}) {
    EXPECT_EQ(Checked({kParent, received}).tracestate, passed);
  }
}

TEST(TraceHeadersTest, BaggageNeedsNoTraceparent) {
  for (const auto& [received, passed] : Cases{{"userId=Am%C3%A9lie;p=1, tier = a=b,empty=",
                                               "userId=Am%C3%A9lie;p=1,tier = a=b,empty="},
                                              {"a=1\r\nX: y,b c=1,d,e=\"q\",ok=1", "ok=1"},
                                              {"big=" + std::string(8189, 'v') + ",ok=1", "ok=1"},
                                              {Members(181, "v"), Members(180, "v")}}) {
    EXPECT_EQ(Checked({.baggage = received}).baggage, passed);
  }
}

}  // namespace
}  // namespace ampgw::call
