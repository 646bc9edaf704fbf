// What holds for every RPC: names, paging, the cache's metadata, errors, and having a handler.
#include "google/protobuf/descriptor.pb.h"
#include "tests/e2e/coverage.h"
#include "tests/e2e/fixture.h"

namespace e2e {
namespace {

using amp::gateway::CacheState;

// Sends an empty request. Only a call that reached no handler is UNIMPLEMENTED without a reason.
bool HasHandler(amp::gateway::Transport& transport, const google::protobuf::MethodDescriptor& rpc) {
  const Message& empty =
      *google::protobuf::MessageFactory::generated_factory()->GetPrototype(rpc.input_type());
  const absl::Status status =
      transport.Send(rpc, empty, Caller::Patient(), [](const Message&) { return false; });
  return !absl::IsUnimplemented(status) || amp::gateway::Reason(status) == "UNSUPPORTED_FEATURE";
}

TEST_P(SimulatedAmp, EveryRpcHasAHandler) {
  const auto rpcs = AllRpcs();
  ASSERT_THAT(rpcs, Not(IsEmpty()));
  for (const auto* rpc : rpcs) EXPECT_TRUE(HasHandler(*stack().transport, *rpc)) << rpc->name();

  // The check must be able to fail.
  google::protobuf::DescriptorPool pool(google::protobuf::DescriptorPool::generated_pool());
  const auto* file = pool.BuildFile(Make<google::protobuf::FileDescriptorProto>(
      "name: 'later.proto' package: 'amp.gateway.v1' dependency: 'amp/gateway/v1/job_service.proto'"
      "service { name: 'LaterService' method { name: 'GetJob' input_type: 'GetJobRequest'"
      "                                        output_type: 'GetJobResponse' } }"));
  EXPECT_FALSE(HasHandler(*stack().transport, *file->service(0)->method(0)));
}

// Were a guard to fail, these names could reach any route, so no real controller gets them.
TEST_P(SimulatedAmp, BadNamesAreRefusedWithTheirCause) {
  const auto bad = [](const std::string& cause) {
    return Fails(kInvalidArgument, "INVALID_NAME", cause);
  };
  for (const char* name : {"../x", "eth", "Acme/eth", "acme/eth-1", "acme/eth@v1.0.0", "acme/eth@",
                           "acme/eth@1.0", "acme/eth/versions", "acme/eth@../.."}) {
    EXPECT_THAT(Try<v1::GetDatasetRequest>("dataset: '$0'", name), bad(name));
  }
  EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: 'acme/eth'"), bad("@revision"));
  EXPECT_THAT(Try<v1::RestoreDatasetRequest>("dataset: 'acme/eth'"), bad("@revision"));
  EXPECT_THAT(Try<v1::DeleteDatasetRequest>("dataset: 'acme/eth@1.0.0'"), bad("no revision"));
  EXPECT_THAT(Try<v1::DeleteDatasetVersionRequest>("dataset: 'acme/eth'"), bad("@version"));
  EXPECT_THAT(Try<v1::RegisterDatasetRequest>("dataset: 'acme/eth@latest'"), bad("@version"));
  EXPECT_THAT(Try<v1::RestoreTableRequest>("dataset: 'acme/eth@dev' table_name: '..'"),
              bad("table"));
  EXPECT_THAT(Try<v1::DeleteJobRequest>(), bad("positive"));
  EXPECT_THAT(Try<v1::DeleteRevisionRequest>("id: -1"), bad("positive"));
  EXPECT_THAT(Try<v1::DeleteManifestRequest>(), bad("hash"));
  EXPECT_THAT(Try<v1::ListManifestDatasetsRequest>("hash: '0x12'"), bad("hash"));
  EXPECT_THAT(Try<v1::DeleteProviderRequest>("name: '../jobs'"), bad("provider"));
  EXPECT_THAT(Try<v1::GetWorkerRequest>("node_id: '..'"), bad("worker"));
  EXPECT_THAT(Try<v1::ListConfigMapsRequest>(), bad("namespace"));
  EXPECT_THAT(Try<v1::GetJobRequest>("job { controller: 'mars' id: 1 }"),
              Fails(kInvalidArgument, "UNKNOWN_CONTROLLER", "mars"));
}

TEST_P(AnyAmp, PageTokenBelongsToItsRequest) {
  const std::string manifest = NewManifest();
  for (const char* dataset : {"a@1.0.0", "c@1.0.0"}) Register(dataset, manifest);
  const std::string token =
      Ok<v1::ListDatasetsRequest>("namespace: '$ns' page_size: 1").next_page_token();

  // A row that appears before the token's place shifts nothing.
  Register("_first@1.0.0", manifest);
  const auto last = Ok<v1::ListDatasetsRequest>("namespace: '$ns' page_token: '$0'", token);
  EXPECT_THAT(last, Has("datasets { name: 'c' }"));
  EXPECT_EQ(last.next_page_token(), "");

  const auto refused = Fails(kInvalidArgument, "INVALID_PAGE_TOKEN");
  EXPECT_THAT(Try<v1::ListDatasetsRequest>("namespace: 'other' page_token: '$0'", token), refused);
  EXPECT_THAT(Try<v1::ListManifestsRequest>("page_token: '$0'", token), refused);
  EXPECT_THAT(Try<v1::ListDatasetsRequest>("namespace: '$ns' page_token: '$0'", token.substr(1)),
              refused);
  EXPECT_THAT(Try<v1::ListDatasetsRequest>("page_size: -1"),
              Fails(kInvalidArgument, "INVALID_REQUEST", "page_size"));
}

TEST_P(AnyAmp, CacheSaysWhereAnAnswerCameFrom) {
  const auto read = [this](bool no_cache) {
    amp::gateway::CacheInfo info;
    amp::gateway::CallOptions options = Patient();
    options.cache_info = &info;
    options.no_cache = no_cache;
    const auto request = Make<v1::ListDatasetVersionsRequest>("dataset: '$ns/eth'");
    const int versions = client().Call(request, options).value().versions_size();
    return std::pair(versions, info.state);
  };
  const std::string hash = Register("eth@1.0.0");
  EXPECT_EQ(read(false), std::pair(1, CacheState::kMiss));
  amp().Send(
      "POST", "/datasets",
      Text(R"({"namespace": "$ns", "name": "eth", "version": "2.0.0", "manifest": "$0"})", hash));
  EXPECT_EQ(read(false), std::pair(1, CacheState::kHit));
  EXPECT_EQ(read(true), std::pair(2, CacheState::kBypass));
  Register("eth@3.0.0");
  EXPECT_EQ(read(false), std::pair(3, CacheState::kMiss));
}

TEST_P(AnyAmp, ErrorInfoSaysWhoseErrorItIs) {
  const absl::Status status = Try<v1::GetJobRequest>("job { id: $0 }", kUnknownId);
  EXPECT_THAT(status, Fails(kNotFound, "JOB_NOT_FOUND", "controller \"eu\""));
  const amp::gateway::ErrorInfo info = amp::gateway::GetErrorInfo(status).value();
  EXPECT_EQ(info.domain, "amp");
  EXPECT_THAT(info.metadata,
              ElementsAre(testing::Pair("controller", "eu"), testing::Pair("http_status", "404")));
  EXPECT_EQ(amp::gateway::GetErrorInfo(Try<v1::GetJobRequest>()).value().domain, "amp-gateway");
}

TEST_P(SimulatedAmp, RetryInfoSaysHowLongAmpAskedToWait) {
  amp().Send("POST", "/_sim/faults", R"({"route": "/jobs/*", "status": 429, "retry_after": "40"})");
  const auto get = [this] { return Try<v1::GetJobRequest>("job { id: $0 }", kUnknownId); };
  EXPECT_EQ(amp::gateway::GetRetryDelay(get()), absl::Seconds(40));
  const absl::Status held = get();
  EXPECT_THAT(held, Fails(kResourceExhausted, "CONTROLLER_BUSY", "asked for a pause"));
  EXPECT_LT(amp::gateway::GetRetryDelay(held).value(), absl::Seconds(40));
}

TEST_P(SimulatedAmp, FailuresOfAmpHaveTheirOwnCodes) {
  const auto with_fault = [this](const std::string& json) {
    amp().Send("DELETE", "/_sim/faults");
    amp().Send("POST", "/_sim/faults", Text(R"({"route": "/jobs/**", $0})", json));
  };
  const std::string job = "job { id: 1 }";
  with_fault(R"("body": "<html>")");
  EXPECT_THAT(Try<v1::GetJobRequest>(job), Fails(kInternal, "UNREADABLE_REPLY", "not JSON"));
  with_fault(R"("body": {"id": "one"})");
  EXPECT_THAT(Try<v1::GetJobRequest>(job), Fails(kInternal, "UNREADABLE_REPLY", "shape"));
  with_fault(R"("status": 403)");
  EXPECT_THAT(Try<v1::GetJobRequest>(job), Fails(kPermissionDenied, "HTTP_ERROR", "403"));
  with_fault(R"("drop": true)");
  EXPECT_THAT(Try<v1::GetJobRequest>(job), Fails(kInternal, "NO_REPLY"));
  EXPECT_THAT(Try<v1::StopJobRequest>(job), Fails(kUnknown, "OUTCOME_UNKNOWN"));

  amp().Send("PUT", "/_sim/settings", R"({"database_down": true})");
  EXPECT_THAT(Try<v1::GetRevisionRequest>("id: 1"), Fails(kUnavailable, "CONTROLLER_DOWN", "eu"));
}

}  // namespace
}  // namespace e2e
