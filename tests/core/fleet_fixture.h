// A fleet of three releases, and the calls that many of its tests make.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/support/core_test.h"

namespace ampgw::test {

using absl::Milliseconds;
using absl::Minutes;
using absl::Seconds;
using absl::StrCat;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline const std::string kEth = R"(dataset: "acme/eth@1.0.0" )";
inline const std::string kRevisionRoute = "GET /datasets/{namespace}/{name}/versions/{revision}";
inline const std::string kHealthRoute = "GET /workers";

inline std::string RegisterRequest(const std::string& dataset, const std::string& manifest) {
  return StrCat("dataset: ", Literal(dataset), " manifest_json: ", Literal(manifest),
                " replace: true ");
}

// `controller REASON` for each, with ` stale` if its rows were served.
template <typename Response>
std::vector<std::string> UnreachableIn(const Response& response) {
  std::vector<std::string> lines;
  for (const v1::Unreachable& one : response.unreachable()) {
    lines.push_back(
        StrCat(one.controller(), " ", one.reason(), one.served_stale() ? " stale" : ""));
  }
  return lines;
}

// `namespace/name controller` for each.
inline std::vector<std::string> RowsOf(const v1::ListDatasetsResponse& response) {
  std::vector<std::string> rows;
  for (const v1::DatasetSummary& row : response.datasets()) {
    rows.push_back(StrCat(row.namespace_(), "/", row.name(), " ", row.controller()));
  }
  return rows;
}

class FleetCalls : public CoreTest {
 protected:
  // Runs the clock until the call is done.
  template <typename Response>
  Pending<Response> Finished(Pending<Response> call) {
    gateway().Finish(*call.operator->());
    return call;
  }
  Pending<v1::GetDatasetResponse> GetEth(const CallOptions& call = {}) {
    return Finished(Start<v1::GetDatasetResponse>(kEth, call));
  }
  std::string HashOfEth(const CallOptions& call = {}) {
    return GetEth(call).result().value().dataset().manifest_hash();
  }
  // Without asking the controller.
  bool BreakerIsOpen(const std::string& name) {
    return gateway().core().fleet.One(gateway().NewCall(), name)->controller->breaker().open();
  }
  controller::ControllerOptions& OptionsOf(const std::string& name) {
    return *std::find_if(options.controllers.begin(), options.controllers.end(),
                         [&name](const auto& one) { return one.name == name; });
  }
  void Reload() { gateway().core().Reconfigure(options); }
};

// `eu`, which holds acme/eth@1.0.0.
class OneController : public FleetCalls {
 protected:
  FakeAmp& eu = AddController("eu", "2026-11");
  const std::string first_hash = eu.Register("acme/eth@1.0.0", RawManifest());
};

// All empty.
class ThreeControllers : public FleetCalls {
 protected:
  FakeAmp& ap = AddController("ap", "2026-03");
  FakeAmp& eu = AddController("eu", "2026-04");
  FakeAmp& us = AddController("us", "2026-11");
};

}  // namespace ampgw::test
