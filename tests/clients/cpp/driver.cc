// The driver of the C++ client. ../README.md has the protocol.

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "amp/gateway/client.h"
#include "client/lib/messages.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"

namespace amp::gateway {
namespace {

using google::protobuf::Message;
using google::protobuf::Struct;
using google::protobuf::Value;

std::string ToJson(const Message& message) {
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(message, &json).ok()) std::abort();
  return json;
}

void FromJson(const std::string& json, Message& message) {
  const auto status = google::protobuf::util::JsonStringToMessage(json, &message);
  if (status.ok()) return;
  std::cerr << status.ToString() << '\n';
  std::abort();
}

void Show(const Message& message, const std::string& token = "") {
  std::cout << R"({"message": )" << ToJson(message) << R"(, "token": ")" << token << "\"}\n"
            << std::flush;
}

void ShowEnd(const absl::Status& status) {
  ErrorInfo info = GetErrorInfo(status).value_or(ErrorInfo{});
  if (status.ok()) {
    std::cout << R"({"end": "ok"})";
  } else if (absl::IsCancelled(status)) {
    std::cout << R"({"end": "cancelled"})";
  } else if (info.reason == kIncompleteList) {
    std::cout << R"({"end": "ok", "unreachable": [")"
              << absl::StrReplaceAll(info.metadata["controllers"], {{",", R"(", ")"}}) << "\"]}";
  } else {
    std::cout << R"({"end": "error", "code": ")" << absl::StatusCodeToString(status.code())
              << R"(", "reason": ")" << info.reason << R"(", "controller": ")"
              << info.metadata["controller"] << R"(", "retry_delay_ms": )"
              << absl::ToInt64Milliseconds(GetRetryDelay(status).value_or(absl::ZeroDuration()))
              << R"(, "outcome_unknown": )" << std::boolalpha << (info.reason == kOutcomeUnknown)
              << "}";
  }
  std::cout << '\n';
}

class Driver {
 public:
  explicit Driver(const std::string& spec) {
    FromJson(spec, spec_);
    options_.read_attempts = 4;
  }

  absl::Status Run() {
    const auto client = Client::Connect(Connection());
    if (!client.ok()) return client.status();
    const std::string op = Text("op");
    if (op == "call") return Call(*client);
    if (op == "list") {
      return client->ForEachPage(Parse<v1::ListJobsRequest>("request"), [](const auto& page) {
        for (const v1::Job& job : page.jobs()) Show(job);
      });
    }
    if (op == "watch") return Watch(*client);
    if (op == "apply_project") {
      return client->Apply(Parse<v1::ApplyProjectRequest>("request"),
                           [](const auto& response) { Show(response); });
    }
    const auto synced = client->DeployAndWait(Parse<v1::DeployDatasetRequest>("request"),
                                              Parse<v1::WaitSyncRequest>("wait"));
    if (synced.ok()) Show(*synced);
    return synced.status();
  }

 private:
  const Value& Field(const std::string& key) const {
    return spec_.fields().contains(key) ? spec_.fields().at(key) : Value::default_instance();
  }
  const std::string& Text(const std::string& key) const { return Field(key).string_value(); }

  template <typename Request>
  Request Parse(const std::string& key) const {
    Request request;
    FromJson(ToJson(Field(key).struct_value()), request);
    return request;
  }

  ConnectOptions Connection() const {
    ConnectOptions options;
    options.address = Text("target");
    options.token_file = Text("token_file");
    if (!Text("ca_file").empty()) {
      std::ifstream file(Text("ca_file"));
      options.tls = TlsOptions{};
      options.tls->ca_pem.assign(std::istreambuf_iterator<char>(file), {});
    }
    for (const auto& [controller, token] : Field("amp_tokens").struct_value().fields()) {
      options.amp_tokens[controller] = token.string_value();
    }
    if (const double silence = Field("silence_timeout_ms").number_value(); silence > 0) {
      options.heartbeat_timeout = absl::Milliseconds(silence);
    }
    return options;
  }

  absl::Status Call(const Client& client) const {
    const auto* type = google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(
        absl::StrCat("amp.gateway.v1.", Text("method"), "Request"));
    const auto request = internal::NewMessage(*type);
    const auto response = internal::NewMessage(*FindMethod(*type)->output_type());
    FromJson(ToJson(Field("request").struct_value()), *request);
    absl::Status status = client.CallDynamic(*request, *response, options_);
    if (status.ok()) Show(*response);
    return status;
  }

  absl::Status Watch(const Client& client) {
    // The thread may outlive the watch.
    const auto cancellation = std::make_shared<Cancellation>();
    std::thread([cancellation] {
      char ignored = 0;
      if (read(STDIN_FILENO, &ignored, 1) <= 0) cancellation->Cancel();
    }).detach();
    CallOptions options;
    options.cancellation = cancellation.get();
    // The library's callers keep the token of each response themselves.
    const auto show = [](const auto& response) {
      Show(response, response.resume_token());
      return true;
    };
    const std::string& method = Text("method");
    if (method == "WatchJob")
      return client.Watch(Parse<v1::WatchJobRequest>("request"), show, options);
    if (method == "WatchJobs")
      return client.Watch(Parse<v1::WatchJobsRequest>("request"), show, options);
    if (method == "WatchSync")
      return client.Watch(Parse<v1::WatchSyncRequest>("request"), show, options);
    const auto show_catalog = [](const v1::WatchDatasetsResponse& response) {
      Show(response);
      return true;
    };
    return client.Watch(Parse<v1::WatchDatasetsRequest>("request"), show_catalog, options);
  }

  Struct spec_;
  CallOptions options_;
};

}  // namespace
}  // namespace amp::gateway

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  amp::gateway::ShowEnd(amp::gateway::Driver(argv[1]).Run());
}
