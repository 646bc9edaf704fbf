// Amp's replies, through every RPC and so into every decoder.
//
// An input is the name of an RPC on its first line, then one line for each reply: three digits of
// status, and the body. Once the lines run out, connections are refused.
#include <deque>
#include <fstream>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "google/protobuf/text_format.h"
#include "tests/fuzz/targets.h"
#include "tests/support/core_gateway.h"
#include "tests/support/manifests.h"

namespace ampgw::fuzz {
namespace {

using google::protobuf::Message;

class ScriptedAmp : public http::Transport {
 public:
  ScriptedAmp(test::FakeScheduler& scheduler, std::deque<absl::string_view> lines)
      : scheduler_(scheduler), lines_(std::move(lines)) {}

  std::unique_ptr<http::Transfer> Start(http::Request,
                                        std::function<void(http::Reply)> done) override {
    http::Reply reply;
    if (!lines_.empty()) {
      reply.outcome = http::Reply::Outcome::kNoReply;
      if (lines_.front().size() >= 3 &&
          absl::SimpleAtoi(lines_.front().substr(0, 3), &reply.status)) {
        reply.outcome = http::Reply::Outcome::kAnswered;
        reply.body = std::string(lines_.front().substr(3));
      }
      lines_.pop_front();
    }
    auto transfer = std::make_unique<Delivery>();
    transfer->timer =
        scheduler_.After(absl::Milliseconds(1), std::bind_front(std::move(done), std::move(reply)));
    return transfer;
  }

 private:
  struct Delivery : http::Transfer {
    async::Timer timer;
  };

  test::FakeScheduler& scheduler_;
  std::deque<absl::string_view> lines_;
};

// Fills each field that has one of these names, which makes most requests valid.
std::unique_ptr<Message> PlausibleRequest(const services::Method& method) {
  static const std::map<std::string, std::string> values = {
      {"dataset", "'acme/gas@1.0.0'"},
      {"new_version", "'1.1.0'"},
      {"job", "{ id: 1 }"},
      {"id", "1"},
      {"event_id", "3"},
      {"hash", "'" + std::string(64, 'a') + "'"},
      {"namespace", "'acme'"},
      {"name", "'rpc'"},
      {"kind", "'materialize-raw'"},
      {"node_id", "'worker-1'"},
      {"table_name", "'t'"},
      {"path", "'acme/gas/t/other'"},
      {"statuses", "JOB_STATUS_ERROR"},
      {"direction", "LINEAGE_DIRECTION_BOTH"},
      {"until_block", "5"},
      {"retry_strategy", "{ strategy: RETRY_MODE_UNLESS_STOPPED }"},
      {"tables", "{ key: 'u' value: 'SELECT block_num FROM src.blocks' }"},
      {"dependencies", "{ key: 'src' value: 'acme/eth@1.0.0' }"},
      {"manifest_json", "'" + test::RawManifest(3) + "'"},
      {"descriptor_json", R"('{"kind":"gc","location_id":1}')"},
      {"data_json", "'{}'"}};
  const std::string& rpc = method.descriptor->name();
  std::unique_ptr<Message> request(method.request_prototype->New());
  for (const auto& [name, value] : values) {
    const google::protobuf::FieldDescriptor* field =
        request->GetDescriptor()->FindFieldByName(name);
    if (field == nullptr || (name == "tables" && !field->is_map())) continue;
    const bool whole_dataset = name == "dataset" && (rpc == "ListDatasetVersions" ||
                                                     rpc == "DeleteDataset" || rpc == "WatchJobs");
    Require(google::protobuf::TextFormat::MergeFromString(
        name + ": " + (whole_dataset ? "'acme/eth'" : value), request.get()));
  }
  return request;
}

std::shared_ptr<test::RawCall> RunRpc(test::FakeScheduler& clock, http::Transport& network,
                                      const services::Method& method) {
  test::CoreGateway gateway(clock, network, {.controllers = {test::ControllerAt("amp")}});
  auto call = gateway.StartRaw(*PlausibleRequest(method), {.timeout = absl::Milliseconds(1500)});
  gateway.Finish(*call);
  return call;
}

// A failed raw job, a running derived one, a provider and a config map.
void Populate(test::FakeScheduler& clock, test::FakeAmp& amp) {
  amp.Set(R"({"head": 10})");
  amp.Do("POST", "/providers",
         R"({"name": "rpc", "kind": "evm-rpc", "network": "devnet", "url": "u"})");
  amp.Ask("PUT", "/configmaps/acme/rpc", R"({"kind": "k", "data": {"a": 1}})");
  amp.Register("acme/eth@1.0.0", test::RawManifest());
  amp.Register("acme/gas@1.0.0", test::DerivedManifest("acme/eth@1.0.0"));
  amp.Deploy("acme/eth@1.0.0");
  clock.Advance(absl::Seconds(1));
  amp.Deploy("acme/gas@1.0.0");
  clock.Advance(absl::Seconds(1));
  amp.Transition(1, "ERROR", R"("error": {"stack_trace": ["for https://a:b@c/d?e failed"]})");
}

}  // namespace

void FuzzReplies(const std::string& input) {
  std::deque<absl::string_view> lines = absl::StrSplit(input, '\n');
  if (lines.empty()) return;
  for (const services::Method& method : services::AllMethods()) {
    if (method.descriptor->name() != lines.front()) continue;
    lines.pop_front();
    test::FakeScheduler clock;
    ScriptedAmp amp(clock, std::move(lines));
    const std::shared_ptr<test::RawCall> call = RunRpc(clock, amp, method);
    // What the gateway says must be something that a client can read.
    Require(IsUtf8(call->status().message()) && call->status().message().size() < 2048);
    const std::unique_ptr<Message> response(google::protobuf::MessageFactory::generated_factory()
                                                ->GetPrototype(method.descriptor->output_type())
                                                ->New());
    for (const std::string& bytes : call->bytes()) Require(response->ParseFromString(bytes));
    return;
  }
}

void WriteReplyCorpus(const std::string& folder) {
  for (const std::string release : {"2026-04", "2026-11"}) {
    for (const services::Method& method : services::AllMethods()) {
      test::FakeScheduler clock;
      test::FakeNetwork network(clock);
      test::FakeAmp& amp = network.Add("amp", release);
      Populate(clock, amp);
      std::ofstream file(absl::StrCat(folder, "/", method.descriptor->name(), "-", release));
      file << method.descriptor->name() << '\n';
      amp.tamper = [&file](const ampsim::Request&, ampsim::Reply& reply) {
        file << reply.status << reply.body << '\n';
      };
      RunRpc(clock, network, method);
    }
  }
}

}  // namespace ampgw::fuzz
