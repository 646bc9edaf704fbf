#include "tests/e2e/coverage.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <stdexcept>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "amp/gateway/errors.h"
#include "tests/e2e/amp.h"

namespace e2e {
namespace {

using amp::gateway::Transport;
using google::protobuf::MethodDescriptor;

// False under a filter or sharding. A disabled test counts as chosen, so it leaves a gap.
bool ChoseEveryTestOf(const std::string& release) {
  const testing::UnitTest& program = *testing::UnitTest::GetInstance();
  for (int suite_index = 0; suite_index < program.total_test_suite_count(); ++suite_index) {
    const testing::TestSuite& suite = *program.GetTestSuite(suite_index);
    for (int index = 0; index < suite.total_test_count(); ++index) {
      const testing::TestInfo& test = *suite.GetTestInfo(index);
      if (test.value_param() == testing::PrintToString(release) && !test.is_reportable())
        return false;
    }
  }
  return true;
}

class Coverage : public testing::Environment {
 public:
  void TearDown() override {
    for (const auto& [release, rpcs] : answered) {
      if (AmpIsLive() || !ChoseEveryTestOf(release)) continue;
      for (const MethodDescriptor* rpc : AllRpcs()) {
        EXPECT_TRUE(rpcs.contains(rpc))
            << rpc->full_name() << " has no end-to-end test on " << release;
      }
    }
  }

  std::map<std::string, std::set<const MethodDescriptor*>> answered;
};

auto* const coverage = static_cast<Coverage*>(testing::AddGlobalTestEnvironment(new Coverage));

void ExpectDocumented(const absl::Status& status) {
  const auto info = amp::gateway::GetErrorInfo(status);
  if (!info.has_value() || info->domain != "amp-gateway") return;
  std::ifstream manual(AMPGW_SOURCE_DIR "/docs/api-conventions.md");
  std::string row;
  while (std::getline(manual, row) && !absl::StartsWith(row, "| `" + info->reason + "` |")) {
  }
  EXPECT_TRUE(absl::StrContains(row, absl::StatusCodeToString(status.code())))
      << "docs/api-conventions.md does not give this code for " << info->reason << ": " << status;
}

class CountingTransport : public Transport {
 public:
  CountingTransport(std::shared_ptr<Transport> inner, std::string release)
      : inner_(std::move(inner)), release_(std::move(release)) {}

  absl::Status Send(const MethodDescriptor& method, const google::protobuf::Message& request,
                    const amp::gateway::CallOptions& options,
                    const amp::gateway::Receiver& receive) override {
    absl::Status status = inner_->Send(method, request, options, receive);
    const bool unsupported =
        release_ < kNovember && amp::gateway::Reason(status) == "UNSUPPORTED_FEATURE";
    if (status.ok() || unsupported) coverage->answered[release_].insert(&method);
    ExpectDocumented(status);
    return status;
  }

 private:
  std::shared_ptr<Transport> inner_;
  std::string release_;
};

}  // namespace

std::vector<const MethodDescriptor*> AllRpcs() {
  const std::string folder = "amp/gateway/v1/";
  std::vector<const MethodDescriptor*> rpcs;
  for (const auto& entry :
       std::filesystem::directory_iterator(AMPGW_SOURCE_DIR "/proto/" + folder)) {
    const std::string name = folder + entry.path().filename().string();
    if (!absl::EndsWith(name, ".proto")) continue;
    const auto* file = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(name);
    if (file == nullptr) throw std::runtime_error("no end-to-end test uses " + name);
    for (int service = 0; service < file->service_count(); ++service) {
      for (int method = 0; method < file->service(service)->method_count(); ++method) {
        rpcs.push_back(file->service(service)->method(method));
      }
    }
  }
  return rpcs;
}

std::shared_ptr<Transport> Counted(std::shared_ptr<Transport> transport,
                                   const std::string& release) {
  return std::make_shared<CountingTransport>(std::move(transport), release);
}

}  // namespace e2e
