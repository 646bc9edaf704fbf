// Seeded property tests.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>
#include <string>

namespace ampgw::test {

// Runs `property` on the same generated cases every time.
template <typename Property>
void CheckProperty(Property property) {
  rc::detail::TestParams params;
  params.seed = 20261225;
  params.maxSuccess = 300;
  rc::detail::TestListenerAdapter quiet;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(std::move(property), rc::detail::TestMetadata(), params, quiet);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

// Text made of these characters.
inline rc::Gen<std::string> TextOf(const std::string& characters) {
  return rc::gen::scale(0.1, rc::gen::container<std::string>(rc::gen::elementOf(characters)));
}

}  // namespace ampgw::test
