#include "client/cli/views/retire_view.h"
#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

constexpr char kWholeDataset[] = R"(
  controller: 'eu' fingerprint: 'f00d' dataset_deleted: true
  deleted_versions: ['2.0.0', '1.0.0'] deleted_job_ids: [7, 5] deleted_revision_ids: 4
  deleted_tables { name: 't' revision_id: 4 manifest_hash: 'ab' size_bytes: 1536 }
  notes: 'b/gas takes over job 7')";

TEST_F(Ampgw, RetireDeletesWhatItsQuestionNamed) {
  const std::string parts =
      "version 2.0.0, version 1.0.0, job eu/5, job eu/7, the files of 1 table (1.5 KiB) and the "
      "dataset itself";
  const std::string details =
      "  table t  1.5 KiB  revision 4 of manifest ab\n  b/gas takes over job 7\n";
  terminal_.interactive = true;
  Reply<v1::RetireDatasetResponse>(kWholeDataset);
  Reply<v1::RetireDatasetResponse>(kWholeDataset);
  EXPECT_EQ(Run("retire a/gas --delete-data", "y\n"), ExitCode::kSuccess);
  EXPECT_EQ(err_, details + "Retire a/gas on eu, deleting " + parts + "? [y/N] ");
  EXPECT_EQ(out_, "Retired a/gas on eu: deleted " + parts + ".\n" + details);
  EXPECT_THAT(
      Sent<v1::RetireDatasetRequest>(),
      ElementsAre(R"(dataset: "a/gas" delete_data: true validate_only: true)",
                  R"(dataset: "a/gas" controller: "eu" delete_data: true fingerprint: "f00d")"));
}

TEST_F(Ampgw, RetireAsksEvenIfOnlyTheDatasetsNameGoes) {
  terminal_.interactive = true;
  Reply<v1::RetireDatasetResponse>("controller: 'eu' dataset_deleted: true");
  EXPECT_EQ(Run("retire a/gas", "n\n"), ExitCode::kOtherError);
  EXPECT_THAT(err_, HasSubstr("Retire a/gas on eu, deleting the dataset itself?"));
  EXPECT_THAT(Sent<v1::RetireDatasetRequest>(),
              ElementsAre(R"(dataset: "a/gas" validate_only: true)"));
}

TEST_F(Ampgw, AScriptCanRetireWhatADryRunNamed) {
  Reply<v1::RetireDatasetResponse>(kWholeDataset);
  EXPECT_EQ(Run("retire a/gas --dry-run"), ExitCode::kSuccess);
  EXPECT_THAT(out_, ::testing::EndsWith("takes over job 7\nFingerprint: f00d\n"));
  Run("retire a/gas --yes --plan f00d");
  EXPECT_EQ(Sent<v1::RetireDatasetRequest>().at(1), R"(dataset: "a/gas" fingerprint: "f00d")");
}

class TimeoutRecorder : public FakeTransport {
 public:
  absl::Status Send(const google::protobuf::MethodDescriptor& method,
                    const google::protobuf::Message& request,
                    const amp::gateway::CallOptions& options,
                    const amp::gateway::Receiver& receive) override {
    timeout = options.timeout.value_or(absl::ZeroDuration());
    return FakeTransport::Send(method, request, options, receive);
  }

  absl::Duration timeout;
};

TEST_F(Ampgw, RetireHasTimeForJobsToStopAndFilesToGo) {
  const auto recorder = std::make_shared<TimeoutRecorder>();
  client_ = Client(recorder);
  const auto minutes = [&](const std::string& flags) {
    recorder->Reply(v1::RetireDatasetResponse());
    EXPECT_EQ(Run("retire a/gas --yes " + flags), ExitCode::kSuccess);
    return absl::ToDoubleMinutes(recorder->timeout);
  };
  EXPECT_NEAR(minutes(""), 10, 1);
  EXPECT_NEAR(minutes("--delete-data"), 60, 1);
  EXPECT_NEAR(minutes("--delete-data --timeout 3m"), 3, 1);
}

TEST(RetiredFiles, AreNeverOfSizeZeroWhenASizeIsUnknown) {
  const auto files = [](const std::string& text) {
    return FilesOf(Parse<v1::RetireDatasetResponse>(text).deleted_tables());
  };
  EXPECT_EQ(files("deleted_tables { size_bytes: 0 }"), "the files of 1 table (0 B)");
  EXPECT_EQ(files("deleted_tables { size_bytes: 0 } deleted_tables {}"),
            "the files of 2 tables (size unknown)");
  EXPECT_EQ(
      files("deleted_tables { size_bytes: 18446744073709551615 } deleted_tables { size_bytes: 2 }"),
      "the files of 2 tables (8.0 EiB)");
}

}  // namespace
}  // namespace ampgw::cli
