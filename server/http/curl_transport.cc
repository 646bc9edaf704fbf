#include "server/http/curl_transport.h"

#include <curl/curl.h>
#include <sys/epoll.h>

#include <array>
#include <utility>

#include "server/http/curl_request.h"

namespace ampgw::http {
namespace {

// Left alone, libcurl shrinks its pool whenever few transfers are under way.
constexpr long kMaxIdleConnections = 4096;
constexpr size_t kMaxSpareHandles = 256;

std::shared_ptr<void> NewShare() {
  std::shared_ptr<void> share(curl_share_init(), curl_share_cleanup);
  curl_share_setopt(share.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
  curl_share_setopt(share.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
  return share;
}

}  // namespace

class CurlTransport::Running : public Transfer {
 public:
  Running(CurlTransport& owner, Request request, std::function<void(Reply)> done)
      : owner_(owner),
        share_(owner.ShareFor(request.pool)),
        request_(std::move(request)),
        done_(std::move(done)) {
    if (owner_.closed_ || !Begin()) GiveUp();
  }
  ~Running() override { Release(); }

  bool IsSilentOnReusedConnection() const override {
    return handle_ != nullptr && request_.IsSilentOnReusedConnection();
  }

  // May destroy this.
  void Complete(CURLcode result) {
    Reply reply = request_.Finish(result);
    Release();
    std::exchange(done_, nullptr)(std::move(reply));
  }

  void GiveUp() {
    Release();
    failure_ = owner_.scheduler_.After(absl::ZeroDuration(), [this] {
      std::exchange(done_, nullptr)(request_.Failure(
          owner_.closed_ ? "the gateway is shutting down" : "libcurl could not start the request"));
    });
  }

 private:
  bool Begin() {
    if (owner_.spare_handles_.empty()) {
      handle_ = curl_easy_init();
      if (handle_ == nullptr) return false;
    } else {
      handle_ = owner_.spare_handles_.back();
      owner_.spare_handles_.pop_back();
    }
    request_.Prepare(handle_);
    curl_easy_setopt(handle_, CURLOPT_PRIVATE, this);
    curl_easy_setopt(handle_, CURLOPT_SHARE, share_.get());
    owner_.running_.insert(this);
    return curl_multi_add_handle(owner_.multi_, handle_) == CURLM_OK;
  }

  void Release() {
    CURL* handle = std::exchange(handle_, nullptr);
    if (handle == nullptr) return;
    owner_.running_.erase(this);
    curl_multi_remove_handle(owner_.multi_, handle);
    // A reset leaves this option set.
    curl_easy_setopt(handle, CURLOPT_SHARE, nullptr);
    share_.reset();
    if (owner_.spare_handles_.size() == kMaxSpareHandles) return curl_easy_cleanup(handle);
    curl_easy_reset(handle);
    owner_.spare_handles_.push_back(handle);
  }

  CurlTransport& owner_;
  Share share_;
  CurlRequest request_;
  std::function<void(Reply)> done_;
  CURL* handle_ = nullptr;
  async::Timer failure_;
};

CurlTransport::CurlTransport(async::Scheduler& scheduler, absl::Duration max_pool_age)
    : scheduler_(scheduler), max_pool_age_(max_pool_age), sockets_(epoll_create1(EPOLL_CLOEXEC)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  multi_ = curl_multi_init();
  const curl_socket_callback on_socket = [](CURL*, int socket, int wanted, void* self, void* mark) {
    static_cast<CurlTransport*>(self)->WatchSocket(socket, wanted, mark != nullptr);
    return 0;
  };
  const curl_multi_timer_callback on_timer = [](CURLM*, long milliseconds, void* self) {
    static_cast<CurlTransport*>(self)->SetTimer(milliseconds);
    return 0;
  };
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, kMaxIdleConnections);
}

// There is no curl_global_cleanup: an abandoned DNS lookup may still be running.
CurlTransport::~CurlTransport() {
  for (CURL* handle : spare_handles_) curl_easy_cleanup(handle);
  curl_multi_cleanup(multi_);
}

std::unique_ptr<Transfer> CurlTransport::Start(Request request, std::function<void(Reply)> done) {
  return std::make_unique<Running>(*this, std::move(request), std::move(done));
}

CurlTransport::Share CurlTransport::ShareFor(const std::optional<std::string>& pool) {
  if (!pool.has_value()) return NewShare();
  Pool& found = pools_[*pool];
  if (found.share == nullptr) {
    found.share = NewShare();
    found.expiry = scheduler_.After(max_pool_age_, [this, name = *pool] { EmptyPool(name); });
  }
  return found.share;
}

void CurlTransport::Close() {
  closed_ = true;
  for (Running* transfer : std::exchange(running_, {})) transfer->GiveUp();
}

void CurlTransport::WatchSocket(int socket, int wanted, bool known) {
  if (wanted == CURL_POLL_REMOVE) {
    epoll_ctl(sockets_.get(), EPOLL_CTL_DEL, socket, nullptr);
    return;
  }
  epoll_event event{.events = ((wanted & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) |
                              ((wanted & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
                    .data = {.fd = socket}};
  // libcurl may have closed a socket that it knows and opened another with the same number.
  if (known && epoll_ctl(sockets_.get(), EPOLL_CTL_MOD, socket, &event) == 0) return;
  epoll_ctl(sockets_.get(), EPOLL_CTL_ADD, socket, &event);
  curl_multi_assign(multi_, socket, this);
}

void CurlTransport::SetTimer(long milliseconds) {
  timer_ = scheduler_.After(
      milliseconds < 0 ? absl::InfiniteDuration() : absl::Milliseconds(milliseconds),
      [this] { Drive(CURL_SOCKET_TIMEOUT, 0); });
}

void CurlTransport::OnReadable() {
  std::array<epoll_event, 64> ready;
  const int count = epoll_wait(sockets_.get(), ready.data(), ready.size(), 0);
  for (int i = 0; i < count; ++i) {
    const uint32_t events = ready[i].events;
    // On an error libcurl is told to read and write, so that it takes a last reply first and then
    // learns the cause.
    const bool broken = (events & (EPOLLERR | EPOLLHUP)) != 0;
    Drive(ready[i].data.fd, (broken || (events & EPOLLIN) != 0 ? CURL_CSELECT_IN : 0) |
                                (broken || (events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
  }
}

void CurlTransport::Drive(int socket, int events) {
  int left = 0;
  curl_multi_socket_action(multi_, socket, events, &left);
  while (const CURLMsg* message = curl_multi_info_read(multi_, &left)) {
    void* transfer = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
    static_cast<Running*>(transfer)->Complete(message->data.result);
  }
}

}  // namespace ampgw::http
