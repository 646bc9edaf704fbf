// Every failure that a real controller gave, and the code that it must become.
#include "server/controller/errors.h"
#include "tests/core/recordings.h"
#include "tests/support/core_test.h"

namespace ampgw::test {
namespace {

// By Amp's code, or by the HTTP status where it gave none; 0 is no reply. INTERNAL is the code
// while the controller is up, before any second look at the cause.
const std::map<absl::StatusCode, std::set<std::string>>& RecordedCodes() {
  static const std::map<absl::StatusCode, std::set<std::string>> codes = {
      {kInvalidArgument,
       {"400",
        "413",
        "415",
        "422",
        "CYCLIC_DEPENDENCY",
        "DATA_CONVERSION_ERROR",
        "EMPTY_TABLES_AND_FUNCTIONS",
        "INVALID_BODY",
        "INVALID_FILE_ID",
        "INVALID_HASH",
        "INVALID_JOB_ID",
        "INVALID_MANIFEST",
        "INVALID_PATH",
        "INVALID_PATH_PARAMETERS",
        "INVALID_PAYLOAD_FORMAT",
        "INVALID_PROVIDER_NAME",
        "INVALID_QUERY_PARAM",
        "INVALID_QUERY_PARAMETERS",
        "INVALID_REQUEST_BODY",
        "INVALID_TABLE_SQL",
        "INVALID_WORKER_ID",
        "LIMIT_INVALID",
        "LIMIT_TOO_LARGE",
        "MANIFEST_VALIDATION_ERROR",
        "NON_INCREMENTAL_QUERY",
        "NO_TABLE_REFERENCES",
        "SCHEMA_INFERENCE",
        "SELF_REFERENCING_TABLE",
        "SELF_REF_TABLE_NOT_FOUND"}},
      {kNotFound,
       {"DATASET_NOT_FOUND", "DEPENDENCY_NOT_FOUND", "EVENT_NOT_FOUND", "FILE_NOT_FOUND",
        "JOB_NOT_FOUND", "MANIFEST_NOT_FOUND", "PROVIDER_NOT_FOUND", "REVISION_NOT_FOUND",
        "TABLE_NOT_FOUND", "TABLE_NOT_IN_MANIFEST", "WORKER_NOT_FOUND"}},
      {kFailedPrecondition,
       {"ACTIVE_JOB_CONFLICT", "CANNOT_DELETE_LATEST_VERSION", "JOB_CONFLICT", "REVISION_IS_ACTIVE",
        "WORKER_NOT_AVAILABLE", "WRITER_JOB_NOT_TERMINAL"}},
      {kUnimplemented, {"404", "405"}},
      {kInternal,
       {"0", "ACTIVATE_TABLE_REVISION_ERROR", "GET_JOB_ERROR", "LIST_ALL_DATASETS_ERROR",
        "LIST_JOBS_ERROR", "MANIFEST_DELETE_CHECK_LINKS_ERROR", "MANIFEST_METADATA_DB_ERROR",
        "RESOLVE_REVISION_ERROR", "SCHEDULER_ERROR", "SCHEDULER_LIST_WORKERS_ERROR"}},
  };
  return codes;
}

class RecordedErrorsTest : public ReleaseTest {};

TEST_P(RecordedErrorsTest, EachHasItsCodeAndReason) {
  int errors = 0;
  for (const RecordedExchange& exchange : Recordings(GetParam())) {
    if (exchange.status / 100 == 2) continue;
    ++errors;
    SCOPED_TRACE(exchange.place);
    using Outcome = http::Reply::Outcome;
    const absl::Status status =
        controller::ErrorFromReply("eu", controller::Request(exchange.method, exchange.path),
                                   {exchange.status == 0 ? Outcome::kNoReply : Outcome::kAnswered,
                                    exchange.status, exchange.body, ""});
    const auto body = nlohmann::json::parse(exchange.body, nullptr, /*allow_exceptions=*/false);
    const std::string key =
        body.is_object() ? body.value("error_code", "") : absl::StrCat(exchange.status);
    EXPECT_THAT(RecordedCodes().at(status.code()), testing::Contains(key));
    EXPECT_THAT(status, Says("controller \"eu\": " + exchange.method + " " + exchange.path));

    const call::ErrorInfo info = call::InfoOf(status);
    EXPECT_EQ(info.controller, "eu");
    EXPECT_EQ(info.http_status, exchange.status);
    EXPECT_EQ(info.domain, body.is_object() ? "amp" : "amp-gateway");
    if (body.is_object()) EXPECT_EQ(info.reason, key);
  }
  EXPECT_GT(errors, 100);
}

TEST_P(RecordedErrorsTest, ARecordedDatabaseOutageIsUnavailable) {
  std::map<std::string, RecordedExchange> failures;
  for (const RecordedExchange& exchange : Recordings(GetParam())) {
    if (absl::StrContains(exchange.place, "database-down") && exchange.status == 500) {
      failures[exchange.path] = exchange;
    }
  }
  eu.tamper = [&failures](const ampsim::Request& request, ampsim::Reply& reply) {
    reply.status = 500;
    reply.body = failures.at(request.target.substr(0, request.target.find('?'))).body;
  };
  EXPECT_THAT(Run<v1::ListJobsResponse>(""),
              testing::AllOf(Fails(kUnavailable, "CONTROLLER_DOWN"), Says("database may be down")));
  eu.tamper = nullptr;
}

INSTANTIATE_TEST_SUITE_P(Amp, RecordedErrorsTest, testing::Values("2026-03", "2026-04"),
                         ReleaseName);

}  // namespace
}  // namespace ampgw::test
