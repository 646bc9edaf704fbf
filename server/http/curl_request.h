#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>
#include <string>

#include "server/http/transport.h"

namespace ampgw::http {

// One request as libcurl's options, and the reply that its callbacks gather. It must stay in place
// until its handle has left the multi handle.
class CurlRequest {
 public:
  explicit CurlRequest(Request request) : request_(std::move(request)) {}
  CurlRequest(const CurlRequest&) = delete;

  // `handle` has its default options, and serves this request until Finish.
  void Prepare(CURL* handle);
  Reply Finish(CURLcode result);
  // The reply of a request that was given up.
  Reply Failure(std::string cause) const;
  bool IsSilentOnReusedConnection() const;

 private:
  void PrepareRoute() const;
  void PrepareMessage();
  void PrepareCallbacks();
  void AddHeader(const char* line);
  bool TakeBody(const char* data, size_t size);
  bool TakeHeader(size_t size);

  Request request_;
  CURL* handle_ = nullptr;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  std::string body_;
  size_t header_bytes_ = 0;
  bool may_have_left_ = false;
  bool too_large_ = false;
  std::array<char, CURL_ERROR_SIZE> error_{};
};

}  // namespace ampgw::http
