// The driver of the C++ client. ../README.md has the protocol.

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "amp/gateway/client.h"
#include "client/lib/messages.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "tests/clients/cpp/lookups.h"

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

template <typename... Parts>
void Print(const Parts&... parts) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::cout << absl::StrCat(parts...) << '\n' << std::flush;
}

void Show(const Message& message, const std::string& token = "") {
  Print(R"({"message": )", ToJson(message), R"(, "token": ")", token, "\"}");
}

std::string CauseOf(const absl::Status& status) {
  return Reason(status).empty() ? absl::StatusCodeToString(status.code()) : Reason(status);
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  std::ifstream file(path);
  if (!file) return absl::NotFoundError("no such file");
  return std::string(std::istreambuf_iterator<char>(file), {});
}

void ShowAnswer(const Catalog& catalog, const std::string& line) {
  Struct question;
  FromJson(line, question);
  auto& fields = *question.mutable_fields();
  const std::string controller = fields["controller"].string_value();
  const auto found = catalog.Resolve(fields["reference"].string_value(), controller);
  const absl::Duration age = catalog.Age(controller);
  Print(R"({"answer": {)",
        found.ok() ? absl::StrCat(R"("controller": ")", found->controller, R"(", "dataset": ")",
                                  found->dataset, R"(", "version": ")", found->version,
                                  R"(", "manifest_hash": ")", found->manifest_hash)
                   : absl::StrCat(R"("code": ")", absl::StatusCodeToString(found.status().code()),
                                  R"(", "reason": ")", Reason(found.status())),
        R"("}, "current": )", catalog.IsCurrent(controller) ? "true" : "false", R"(, "age_ms": )",
        age == absl::InfiniteDuration() ? "null" : absl::StrCat(absl::ToInt64Milliseconds(age)),
        "}");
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
    options_.metadata = Texts("call_metadata");
    if (!Field("log_retries").bool_value()) return;
    options_.reconnect.on_retry = [](const absl::Status& cause, absl::Duration) {
      Print(R"({"retry": ")", CauseOf(cause), "\"}");
      return true;
    };
  }

  absl::Status Run() {
    const auto client = Client::Connect(Connection());
    if (!client.ok()) return client.status();
    const std::string op = Text("op");
    if (op == "call") return Call(*client, [](const Message& response) { Show(response); });
    if (op == "calls") return CallOften(*client);
    if (op == "list") {
      const auto show = [](const auto& page) {
        for (const v1::Job& job : page.jobs()) Show(job);
      };
      return client->ForEachPage(Parse<v1::ListJobsRequest>("request"), show, options_);
    }
    if (op == "watch") return Watch(*client);
    if (op == "watch_and_read") return WatchAndRead(*client);
    if (op == "catalog" || op == "time_lookups") return LookUp(*client, op == "time_lookups");
    if (op == "apply_project") {
      const auto show = [](const auto& response) { Show(response); };
      return client->Apply(Parse<v1::ApplyProjectRequest>("request"), show, options_);
    }
    const auto synced = client->DeployAndWait(Parse<v1::DeployDatasetRequest>("request"),
                                              Parse<v1::WaitSyncRequest>("wait"), options_);
    if (synced.ok()) Show(*synced);
    return synced.status();
  }

 private:
  const Value& Field(const std::string& key) const {
    return spec_.fields().contains(key) ? spec_.fields().at(key) : Value::default_instance();
  }
  const std::string& Text(const std::string& key) const { return Field(key).string_value(); }

  std::map<std::string, std::string> Texts(const std::string& key) const {
    std::map<std::string, std::string> texts;
    for (const auto& [name, value] : Field(key).struct_value().fields())
      texts[name] = value.string_value();
    return texts;
  }

  std::vector<std::string> List(const std::string& key) const {
    std::vector<std::string> texts;
    for (const Value& each : Field(key).list_value().values()) texts.push_back(each.string_value());
    return texts;
  }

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
      options.tls = TlsOptions{};
      options.tls->ca_pem = ReadFile(Text("ca_file")).value();
    }
    options.amp_tokens = Texts("amp_tokens");
    options.metadata = Texts("metadata");
    if (const std::string& path = Text("token_provider_file"); !path.empty()) {
      options.token_provider = [path] { return ReadFile(path); };
    }
    if (const double late = Field("token_renewal_timeout_ms").number_value(); late > 0) {
      options.token_renewal_timeout = absl::Milliseconds(late);
    }
    if (const double silence = Field("silence_timeout_ms").number_value(); silence > 0) {
      options.heartbeat_timeout = absl::Milliseconds(silence);
    }
    return options;
  }

  absl::Status Call(const Client& client, void (*show)(const Message&)) const {
    const auto* type = google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(
        absl::StrCat("amp.gateway.v1.", Text("method"), "Request"));
    const auto request = internal::NewMessage(*type);
    const auto response = internal::NewMessage(*FindMethod(*type)->output_type());
    FromJson(ToJson(Field("request").struct_value()), *request);
    absl::Status status = client.CallDynamic(*request, *response, options_);
    if (status.ok()) show(*response);
    return status;
  }

  absl::Status CallOften(const Client& client) const {
    std::atomic<int> left = static_cast<int>(Field("count").number_value());
    std::mutex mutex;
    int ok = 0;
    std::map<std::string, int> failures;
    std::vector<std::thread> threads(static_cast<size_t>(Field("concurrency").number_value()));
    for (std::thread& thread : threads) {
      thread = std::thread([&] {
        while (left-- > 0) {
          const absl::Status status = Call(client, [](const Message&) {});
          const std::lock_guard lock(mutex);
          ++(status.ok() ? ok : failures['"' + CauseOf(status) + '"']);
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    Print(R"({"message": {"ok": )", ok, R"(, "failures": {)",
          absl::StrJoin(failures, ", ", absl::PairFormatter(": ")), "}}}");
    return absl::OkStatus();
  }

  absl::Status LookUp(const Client& client, bool timed) const {
    CatalogOptions options{.reconnect = options_.reconnect, .metadata = options_.metadata};
    if (!timed)
      options.on_change = [](const auto& one) { Print(R"({"change": )", ToJson(one), "}"); };
    const auto catalog = client.catalog(Parse<v1::WatchDatasetsRequest>("request"), options);
    if (!catalog.ok()) return catalog.status();
    if (timed) {
      Print(R"({"message": )",
            TimeLookups(**catalog, List("references"), List("urls"),
                        absl::Seconds(Field("seconds").number_value())),
            "}");
      return absl::OkStatus();
    }
    Print(R"({"ready": true})");
    for (std::string line; std::getline(std::cin, line);) ShowAnswer(**catalog, line);
    return absl::OkStatus();
  }

  // The end of the input cancels a call that has these.
  CallOptions UntilEndOfInput() const {
    // The thread may outlive the call.
    static Cancellation& cancellation = *new Cancellation;
    std::thread([] {
      char ignored = 0;
      if (read(STDIN_FILENO, &ignored, 1) <= 0) cancellation.Cancel();
    }).detach();
    CallOptions options = options_;
    options.cancellation = &cancellation;
    return options;
  }

  absl::Status WatchAndRead(const Client& client) const {
    absl::Status reads;
    const auto read_each = [&](const v1::WatchDatasetsResponse& response) {
      for (const v1::DatasetChange& change : response.changes()) {
        if (change.deleted()) continue;
        v1::GetDatasetRequest get;
        get.set_dataset(change.dataset().namespace_() + "/" + change.dataset().name());
        get.set_controller(change.dataset().controller());
        const auto got = client.Call(get, options_);
        reads.Update(got.status());
        if (!got.ok()) return false;
        Print(R"({"message": {"dataset": ")", get.dataset(), R"(", "told": ")",
              change.dataset().latest_hash(), R"(", "read": ")", got->dataset().manifest_hash(),
              "\"}}");
      }
      return true;
    };
    const absl::Status watch =
        client.Watch(Parse<v1::WatchDatasetsRequest>("request"), read_each, UntilEndOfInput());
    return watch.ok() ? reads : watch;
  }

  absl::Status Watch(const Client& client) const {
    const CallOptions options = UntilEndOfInput();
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
