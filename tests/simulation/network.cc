#include "tests/simulation/network.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "sim/traffic.h"

namespace ampgw::simulation {

class Network::Exchange : public http::Transfer {
 public:
  Exchange(Network& network, http::Request request, std::function<void(http::Reply)> done)
      : network_(network), done_(std::move(done)) {
    // http:, nothing, the controller, the URL's number, the rest.
    const std::vector<absl::string_view> url = absl::StrSplit(request.url, absl::MaxSplits('/', 4));
    amp_ = &*std::find_if(network.amps_.begin(), network.amps_.end(),
                          [&url](const Installation& amp) { return amp.name() == url[2]; });
    first_url_ = url[3] == "1";
    request_ = {request.method, absl::StrCat("/", url[4]), {}, std::move(request.body)};
    for (const auto& [name, value] : request.headers) {
      if (name == "Content-Type") request_.headers["content-type"] = value;
      if (name == "x-request-id") request_id_ = value;
      if (name == "Authorization") request_.headers["authorization"] = value;
    }
    if (const std::string token = ampsim::BearerToken(request_); !token.empty()) {
      network.checker_.Expect("token-is-the-callers", amp_->credentials().Owns(token), amp_->name(),
                              " was sent the token ", token);
    }
    timeout_ =
        network.clock_.After(request.timeout, [this] { Fail(Outcome::kTimedOut, "timeout"); });
    Travel([this] { Arrive(); });
  }

 private:
  using Outcome = http::Reply::Outcome;

  void Travel(std::function<void()> arrive) {
    const bool slow = amp_->fault() == Fault::kSlow && network_.random_.Percent(50);
    const absl::Duration time = network_.random_.Millis(0, slow ? 900 : 25);
    // A request that is still under way at its timeout never arrives, but it did leave.
    next_step_ = network_.clock_.After(time, std::move(arrive));
  }

  void Arrive() {
    const Fault fault = amp_->fault();
    if (fault == Fault::kRefusing || (fault == Fault::kFirstUrlDown && first_url_)) {
      return Fail(Outcome::kNotSent, "connection refused");
    }
    if (IsWrite()) {
      write_ = &network_.writes_[request_id_].emplace_back(
          SentWrite{absl::StrCat(request_.method, " ", request_.target),
                    ampsim::BearerToken(request_), network_.clock_.Now()});
    }
    if (fault == Fault::kHanging) return;
    if (fault == Fault::kLossy && network_.random_.Percent(12)) return Lose();

    ampsim::Reply reply = amp_->Serve(request_);
    // The proxy's 502 is no reply of Amp's.
    if (reply.status == 502) write_ = nullptr;
    if (write_ != nullptr) {
      write_->amp_status = reply.status;
      write_->unrouted = (reply.status == 404 || reply.status == 405) && reply.body.empty();
    }
    Note("-> ", reply.status, " ", reply.body);
    if (network_.on_served) network_.on_served(request_id_, request_, reply.status);
    if (fault == Fault::kLossy && network_.random_.Percent(20)) return Lose();
    Travel([this, reply = std::move(reply)]() mutable {
      if (write_ != nullptr) write_->answered = true;
      Finish({Outcome::kAnswered, reply.status, std::move(reply.body), ""});
    });
  }

  // Neither analysing SQL nor deploying a hash of zeros, which tests a feature, changes anything.
  bool IsWrite() const {
    return request_.method != "GET" && request_.target != "/schema" &&
           !absl::StrContains(request_.target, std::string(64, '0'));
  }

  // The connection goes silent or breaks, or a proxy gives up.
  void Lose() {
    if (network_.random_.Percent(20)) return;
    Travel([this] {
      if (network_.random_.Percent(70)) return Fail(Outcome::kNoReply, "connection reset");
      Finish({Outcome::kAnswered, 502, "Bad Gateway", ""});
    });
  }

  void Fail(Outcome outcome, const char* why) { Finish({outcome, 0, "", why}); }

  void Finish(http::Reply reply) {
    Note("ends: ", reply.status, " ", reply.failure);
    timeout_ = {};
    next_step_ = {};
    std::exchange(done_, nullptr)(std::move(reply));
  }

  template <typename... Text>
  void Note(const Text&... text) const {
    network_.checker_.Note("  ", amp_->name(), " for ", request_id_, ": ", request_.method, " ",
                           request_.target, " ", text...);
  }

  Network& network_;
  std::function<void(http::Reply)> done_;
  Installation* amp_;
  bool first_url_;
  ampsim::Request request_;
  std::string request_id_;
  SentWrite* write_ = nullptr;
  async::Timer timeout_;
  async::Timer next_step_;
};

std::unique_ptr<http::Transfer> Network::Start(http::Request request,
                                               std::function<void(http::Reply)> done) {
  ++requests_;
  return std::make_unique<Exchange>(*this, std::move(request), std::move(done));
}

}  // namespace ampgw::simulation
