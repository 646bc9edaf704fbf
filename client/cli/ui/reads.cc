#include "client/cli/ui/reads.h"

#include <chrono>
#include <memory>
#include <set>

#include "client/cli/actions.h"
#include "client/cli/ui/records.h"
#include "client/lib/messages.h"
#include "google/protobuf/util/json_util.h"
#include "server/json/writer.h"

namespace ampgw::cli::ui {
namespace {

constexpr int kMostReadsAtOnce = 8;
constexpr absl::Duration kRetryInterval = absl::Seconds(5);
constexpr absl::Duration kOutcomeLifetime = absl::Minutes(10);

absl::StatusOr<std::unique_ptr<Message>> ParseRequest(const std::string& rpc,
                                                      const std::string& request_json) {
  static const std::set<std::string> kRpcs = {"CompareDataset", "DescribeDataset", "DiagnoseSync",
                                              "ListJobEvents",  "ListRevisions",   "ListWorkers"};
  if (!kRpcs.contains(rpc)) return absl::InvalidArgumentError("the console makes no such call");
  auto request = amp::gateway::internal::NewMessage(
      *google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(
          absl::StrCat("amp.gateway.v1.", rpc, "Request")));
  if (!google::protobuf::util::JsonStringToMessage(request_json, request.get()).ok())
    return absl::InvalidArgumentError(absl::StrCat("that is no request of ", rpc));
  return request;
}

absl::StatusOr<std::string> ResponseJson(const amp::gateway::Client& client, Message& request,
                                         amp::gateway::Cancellation& cancellation) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  const auto response =
      amp::gateway::internal::NewMessage(*amp::gateway::FindMethod(type)->output_type());
  const amp::gateway::CallOptions options{.cancellation = &cancellation, .allow_partial = true};
  const FieldDescriptor* page_size = type.FindFieldByName("page_size");
  if (page_size != nullptr) request.GetReflection()->SetInt32(&request, page_size, kLargestPage);
  const absl::Status status = page_size == nullptr
                                  ? client.CallDynamic(request, *response, options)
                                  : client.ListAllDynamic(request, *response, options);
  if (!status.ok()) return status;
  return ToJson(*response);
}

}  // namespace

int Reads::Collect(absl::Time now) {
  int running = 0;
  for (auto& [key, read] : reads_) {
    if (!read.running.valid()) continue;
    if (read.running.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      read.outcome = read.running.get();
    } else {
      ++running;
    }
  }
  std::erase_if(reads_, [now](const auto& kept) {
    return !kept.second.running.valid() && now - kept.second.wanted_at > kOutcomeLifetime;
  });
  return running;
}

absl::StatusOr<std::string> Reads::Get(const std::string& rpc, const std::string& request_json,
                                       absl::Time since, absl::Time now) {
  auto request = ParseRequest(rpc, request_json);
  if (!request.ok()) return request.status();
  const int running = Collect(now);
  Read& read = reads_[{rpc, request_json}];
  read.wanted_at = now;
  if (read.outcome && read.began_at >= std::min(since, now)) {
    std::string json = read.outcome->json;
    // A page sees each failure before the next attempt.
    if (read.outcome->transient && now - read.began_at >= kRetryInterval) read.outcome.reset();
    return json;
  }
  if (read.running.valid() || running >= kMostReadsAtOnce) return "null";

  read.outcome.reset();
  read.began_at = now;
  read.running = std::async(std::launch::async, [this, now, request = *std::move(request)] {
    const absl::StatusOr<std::string> response = ResponseJson(client_, *request, destroyed_);
    const bool transient =
        absl::IsUnavailable(response.status()) || absl::IsDeadlineExceeded(response.status()) ||
        absl::IsResourceExhausted(response.status()) || absl::IsUnauthenticated(response.status());
    return Outcome{ampgw::json::Object()
                       .Raw("at", TimeJson(now))
                       .Raw("response", response.value_or("null"))
                       .String("problem", response.status().message())
                       .Raw("transient", transient ? "true" : "false")
                       .Json(),
                   transient};
  });
  return "null";
}

}  // namespace ampgw::cli::ui
