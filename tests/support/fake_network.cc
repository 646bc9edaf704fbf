#include "tests/support/fake_network.h"

#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "server/json/document.h"
#include "sim/world.h"
#include "tests/support/amp_builds.h"

namespace ampgw::test {
namespace {

using Outcome = http::Reply::Outcome;

constexpr size_t kSchemeLength = sizeof("http://") - 1;

class FakeTransfer : public http::Transfer {
 public:
  FakeTransfer(FakeScheduler& scheduler, FakeAmp& amp, http::Request request,
               std::function<void(http::Reply)> done)
      : scheduler_(scheduler), amp_(amp), request_(std::move(request)), done_(std::move(done)) {
    ++amp_.in_flight;
    timeout_ = scheduler.After(request_.timeout, [this] { Fail(Outcome::kTimedOut, "timed out"); });
    dead_ = amp.pool_is_dead && request_.pool.has_value() && request_.resendable;
    if (!dead_) next_step_ = scheduler.After(amp.latency, [this] { Arrive(); });
  }
  ~FakeTransfer() override { --amp_.in_flight; }

  bool IsSilentOnReusedConnection() const override { return dead_; }

 private:
  void Arrive() {
    if (!amp_.listening) return Fail(Outcome::kNotSent, "connection refused");
    ampsim::Request request{request_.method,
                            request_.url.substr(request_.url.find('/', kSchemeLength)),
                            {},
                            request_.body};
    for (const auto& [name, value] : request_.headers)
      request.headers[absl::AsciiStrToLower(name)] = value;
    ampsim::Reply reply = amp_.simulator()->Handle(request, scheduler_.Now());
    if (amp_.tamper) amp_.tamper(request, reply);
    if (reply.kind == ampsim::Reply::Kind::kHang) return;
    const absl::Duration delay = reply.delay + amp_.latency;
    next_step_ = scheduler_.After(delay, [this, reply = std::move(reply)]() mutable {
      if (reply.kind == ampsim::Reply::Kind::kDrop) return Fail(Outcome::kNoReply, "empty reply");
      if (reply.body.size() > request_.max_reply_bytes)
        return Fail(Outcome::kTooLarge, "too large");
      Finish({Outcome::kAnswered, reply.status, reply.body, "", reply.headers["Date"],
              reply.headers["Retry-After"]});
    });
  }

  void Fail(Outcome outcome, const char* why) { Finish({outcome, 0, "", why}); }

  void Finish(http::Reply reply) {
    timeout_ = {};
    next_step_ = {};
    std::exchange(done_, nullptr)(std::move(reply));
  }

  FakeScheduler& scheduler_;
  FakeAmp& amp_;
  http::Request request_;
  std::function<void(http::Reply)> done_;
  bool dead_ = false;
  async::Timer timeout_;
  async::Timer next_step_;
};

}  // namespace

bool IsDeploy(const ampsim::Request& request) {
  const std::string& target = request.target;
  return request.method == "POST" && target.find(std::string(64, '0')) == std::string::npos &&
         (target.ends_with("/deploy") || target.starts_with("/materialized-datasets/"));
}

ampsim::Reply FakeAmp::Ask(const std::string& method, const std::string& target,
                           const std::string& body) {
  return simulator_->Handle({method, target, {{"content-type", "application/json"}}, body},
                            scheduler_.Now());
}

std::string FakeAmp::Do(const std::string& method, const std::string& target,
                        const std::string& body) {
  const ampsim::Reply reply = Ask(method, target, body);
  if (reply.kind != ampsim::Reply::Kind::kAnswer || reply.status / 100 != 2) {
    throw std::runtime_error(
        absl::StrCat(method, " ", target, ": ", reply.status, " ", reply.body));
  }
  return reply.body;
}

std::string FakeAmp::Register(const std::string& dataset, const std::string& manifest) {
  const std::vector<std::string> parts = absl::StrSplit(dataset, absl::ByAnyChar("/@"));
  const std::string reply =
      Do("POST", "/datasets",
         absl::StrCat(R"({"namespace":")", parts[0], R"(","name":")", parts[1], R"(","version":)",
                      parts.size() > 2 ? "\"" + parts[2] + "\"" : "null", R"(,"manifest":)",
                      manifest, "}"));
  return json::Document::Parse(reply)->root()["manifest_hash"].String();
}

std::string FakeAmp::DeployPath(const std::string& dataset) {
  const std::string path = absl::StrReplaceAll(dataset, {{"@", "/versions/"}});
  return simulator_->WorldAt(scheduler_.Now()).settings.features.materialized_datasets
             ? "/materialized-datasets/" + path
             : "/datasets/" + path + "/deploy";
}

int64_t FakeAmp::Deploy(const std::string& dataset, const std::string& body) {
  const std::string revision = "/datasets/" + absl::StrReplaceAll(dataset, {{"@", "/versions/"}});
  Do("POST", DeployPath(dataset), body);
  const auto list = json::Document::Parse(Do("GET", revision + "/jobs"));
  for (const json::Value job : list->root()["jobs"].Items()) {
    if (job["descriptor"]["kind"].String() != "gc") return job["id"].Int64();
  }
  throw std::runtime_error("no job for " + dataset);
}

void FakeAmp::Transition(int64_t job, const std::string& status, const std::string& extra) {
  Do("POST", absl::StrCat("/_sim/jobs/", job, "/transition"),
     absl::StrCat(R"({"status":")", status, "\"", extra.empty() ? "" : ",", extra, "}"));
}

void FakeAmp::EndCompositeOf(int64_t job, const std::string& status) {
  const ampsim::World& world = simulator_->WorldAt(scheduler_.Now());
  if (world.settings.features.composite_jobs) Transition(job - 1, status);
}

void FakeAmp::End(int64_t job, const std::string& status) {
  Transition(job, status);
  EndCompositeOf(job, status);
}

int FakeAmp::Requests(const std::string& route) {
  const auto counts = json::Document::Parse(Do("GET", "/_sim/requests"));
  const json::Value count =
      route.empty() ? counts->root()["total"] : counts->root()["routes"][route];
  return count.present() ? static_cast<int>(count.Int64()) : 0;
}

FakeAmp& FakeNetwork::Add(const std::string& host, const std::string& build) {
  auto simulator = std::make_shared<ampsim::Simulator>(ReleaseOf(build), scheduler_.Now());
  FakeAmp& amp = amps_.try_emplace(host, scheduler_, std::move(simulator)).first->second;
  amp.Set(SettingsOf(build));
  return amp;
}

FakeAmp& FakeNetwork::AddReplica(const std::string& host, const FakeAmp& of) {
  return amps_.try_emplace(host, scheduler_, of.simulator()).first->second;
}

std::unique_ptr<http::Transfer> FakeNetwork::Start(http::Request request,
                                                   std::function<void(http::Reply)> done) {
  FakeAmp& amp =
      at(request.url.substr(kSchemeLength, request.url.find('/', kSchemeLength) - kSchemeLength));
  return std::make_unique<FakeTransfer>(scheduler_, amp, std::move(request), std::move(done));
}

}  // namespace ampgw::test
