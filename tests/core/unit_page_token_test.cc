#include "server/fleet/page_token.h"
#include "server/fleet/paging.h"
#include "tests/core/property.h"
#include "tests/support/core_test.h"

namespace ampgw::test {
namespace {

v1::ListJobsRequest WithToken(const fleet::Bookmark& bookmark) {
  v1::ListJobsRequest request;
  request.set_include_settled(true);
  request.set_page_token(fleet::PageToken(request, bookmark));
  return request;
}

TEST(PageToken, GivesBackAnyBookmark) {
  CheckProperty([](const std::string& key) {
    v1::Unreachable missed;
    missed.set_controller(*TextOf("ab-_"));
    missed.set_code(*rc::gen::inRange(1, 17));
    missed.set_reason(*TextOf("AB_:1"));
    v1::ListJobsRequest request = WithToken({key, "eu", {missed}});
    request.set_page_size(*rc::gen::inRange(0, 5000));
    const fleet::Bookmark read = fleet::ReadPageRequest(request)->bookmark.value();
    RC_ASSERT(read.key == key && read.controller == "eu" && read.missed.size() == 1U);
    RC_ASSERT(read.missed[0].controller() == missed.controller());
    RC_ASSERT(read.missed[0].code() == missed.code() && read.missed[0].reason() == missed.reason());
  });
}

TEST(PageToken, AnyDamageIsRefused) {
  CheckProperty([](const std::string& key) {
    v1::ListJobsRequest request = WithToken({key, "eu", {}});
    std::string token = request.page_token();
    const auto at = *rc::gen::inRange<size_t>(1, token.size());
    token.replace(at, *rc::gen::inRange<size_t>(0, 3), *TextOf("AQgw0_= "));
    RC_PRE(token != request.page_token());
    request.set_page_token(token);
    RC_ASSERT(call::HasReason(fleet::ReadPageRequest(request).status(), "INVALID_PAGE_TOKEN"));
  });
}

TEST(PageToken, BelongsToOneRpcAndItsArguments) {
  v1::ListJobsRequest request = WithToken({"key", "eu", {}});
  v1::ListWorkersRequest other;
  other.set_page_token(request.page_token());
  EXPECT_THAT(fleet::ReadPageRequest(other), Says("other arguments"));
  request.set_include_settled(false);
  EXPECT_THAT(fleet::ReadPageRequest(request), Says("other arguments"));
}

TEST(PageKeys, KeepTheOrderOfIdsAndReverseThatOfText) {
  CheckProperty([](int64_t left, int64_t right) {
    RC_ASSERT((fleet::AscendingKey(left) < fleet::AscendingKey(right)) == (left < right));
    RC_ASSERT((fleet::DescendingKey(left) < fleet::DescendingKey(right)) == (left > right));
    RC_ASSERT(fleet::Window{.after = fleet::DescendingKey(left)}.BeforeId().value() == left);
    const std::string first = *TextOf("ab!");
    const std::string second = *TextOf("ab!");
    RC_ASSERT((fleet::ReversedKey(first) < fleet::ReversedKey(second)) == (first > second));
  });
}

// The pager writes every list's response with one set of field numbers.
TEST(Lists, AllHaveTheSameShape) {
  int lists = 0;
  for (const services::Method& method : services::AllMethods()) {
    if (!absl::StartsWith(method.descriptor->name(), "List")) continue;
    ++lists;
    SCOPED_TRACE(method.descriptor->name());
    const google::protobuf::Descriptor& response = *method.descriptor->output_type();
    EXPECT_NE(method.descriptor->input_type()->FindFieldByName("page_size"), nullptr);
    EXPECT_NE(method.descriptor->input_type()->FindFieldByName("page_token"), nullptr);
    EXPECT_TRUE(response.FindFieldByNumber(1)->is_repeated());
    EXPECT_EQ(response.FindFieldByNumber(2)->name(), "next_page_token");
    EXPECT_EQ(response.FindFieldByNumber(3)->name(), "unreachable");
  }
  EXPECT_GT(lists, 10);
}

}  // namespace
}  // namespace ampgw::test
