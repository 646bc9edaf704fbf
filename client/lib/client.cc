#include "amp/gateway/client.h"

#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/lib/messages.h"
#include "client/lib/retry.h"
#include "google/protobuf/reflection.h"

namespace amp::gateway {
namespace {

using google::protobuf::Message;

absl::Duration DefaultTimeout(const google::protobuf::MethodDescriptor& method) {
  // It waits up to a minute for a job to stop, and then deletes files.
  if (method.name() == "RetireDataset") return absl::Minutes(10);
  return absl::StartsWith(method.name(), "Wait") ? absl::InfiniteDuration() : absl::Minutes(1);
}

// The gateway repeats an unreachable controller on every later page.
void DropRepeatedUnreachable(Message& list) {
  const auto* field = list.GetDescriptor()->FindFieldByName("unreachable");
  const auto rows = list.GetReflection()->GetMutableRepeatedFieldRef<v1::Unreachable>(&list, field);
  std::map<std::string, v1::Unreachable> by_controller;
  for (int i = 0; i < rows.size(); ++i) {
    v1::Unreachable scratch;
    const v1::Unreachable& row = rows.Get(i, &scratch);
    by_controller[row.controller()] = row;
  }
  rows.Clear();
  for (const auto& entry : by_controller) rows.Add(entry.second);
}

}  // namespace

const google::protobuf::MethodDescriptor* FindMethod(const google::protobuf::Descriptor& request) {
  const auto& file = *request.file();
  if (file.package() != v1::Job::descriptor()->file()->package()) return nullptr;
  for (int s = 0; s < file.service_count(); ++s) {
    for (int m = 0; m < file.service(s)->method_count(); ++m) {
      if (file.service(s)->method(m)->input_type() == &request) return file.service(s)->method(m);
    }
  }
  return nullptr;
}

absl::Status internal::CheckComplete(const std::vector<v1::Unreachable>& unreachable,
                                     const CallOptions& options) {
  if (unreachable.empty() || options.allow_partial) return absl::OkStatus();
  std::map<std::string, std::string> causes;
  for (const v1::Unreachable& each : unreachable) causes[each.controller()] = each.message();
  const auto name = [](std::string* out, const auto& entry) { out->append(entry.first); };
  return WithErrorInfo(
      absl::UnavailableError(absl::StrCat("not every controller answered: ",
                                          absl::StrJoin(causes, "; ", absl::PairFormatter(": ")))),
      {kIncompleteList, kClientDomain, {{"controllers", absl::StrJoin(causes, ",", name)}}});
}

absl::Status internal::CheckComplete(const Message& list, const CallOptions& options) {
  const auto* field = list.GetDescriptor()->FindFieldByName("unreachable");
  if (field == nullptr) return absl::OkStatus();
  const auto rows = list.GetReflection()->GetRepeatedFieldRef<v1::Unreachable>(list, field);
  return CheckComplete(std::vector<v1::Unreachable>(rows.begin(), rows.end()), options);
}

absl::StatusOr<Client> Client::Connect(const ConnectOptions& options) {
  auto transport = MakeGrpcTransport(options);
  if (!transport.ok()) return transport.status();
  return Client(*std::move(transport));
}

absl::Status Client::CallDynamic(const Message& request, Message& response,
                                 const CallOptions& options) const {
  const auto* method = FindMethod(*request.GetDescriptor());
  if (method == nullptr || method->server_streaming() ||
      method->output_type() != response.GetDescriptor()) {
    return absl::InvalidArgumentError(absl::StrCat("no unary RPC answers ", request.GetTypeName(),
                                                   " with ", response.GetTypeName()));
  }
  CallOptions attempt = options;
  attempt.timeout = options.timeout.value_or(DefaultTimeout(*method));
  bool answered = false;
  absl::Status status =
      internal::SendUnary(*transport_, *method, request, attempt, [&](const Message& received) {
        response.CopyFrom(received);
        answered = true;
        return true;
      });
  if (!status.ok() || answered) return status;
  return absl::InternalError(absl::StrCat(method->name(), " ended without a response"));
}

absl::Status Client::ListAllDynamic(const Message& request, Message& response,
                                    const CallOptions& options) const {
  const auto* token_field = request.GetDescriptor()->FindFieldByName("page_token");
  const auto* next_field = response.GetDescriptor()->FindFieldByName("next_page_token");
  if (token_field == nullptr || next_field == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat(request.GetTypeName(), " is not a list"));
  }
  const auto next = internal::NewMessage(*request.GetDescriptor());
  const auto page = internal::NewMessage(*response.GetDescriptor());
  next->CopyFrom(request);
  response.Clear();
  CallOptions page_options = options;
  std::set<std::string> used_tokens;
  while (true) {
    if (auto status = CallDynamic(*next, *page, page_options); !status.ok()) return status;
    if (options.cache_info != nullptr && options.cache_info->state == CacheState::kStale) {
      page_options.cache_info = nullptr;
    }
    response.MergeFrom(*page);
    const std::string token = page->GetReflection()->GetString(*page, next_field);
    if (token.empty()) break;
    if (!used_tokens.insert(token).second) {
      return absl::InternalError("the gateway repeated a page token");
    }
    next->GetReflection()->SetString(next.get(), token_field, token);
  }
  response.GetReflection()->ClearField(&response, next_field);
  DropRepeatedUnreachable(response);
  return internal::CheckComplete(response, options);
}

}  // namespace amp::gateway
