// Where a list left off.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "amp/gateway/v1/common.pb.h"
#include "server/call/wire.h"

namespace ampgw::fleet {

struct Bookmark {
  // Of the last row returned.
  std::string key;
  std::string controller;
  // Controllers that an earlier page went without. Asking them later would return only some of
  // their rows, with no sign that the rest are missing. Only names, codes and reasons are kept.
  std::vector<v1::Unreachable> missed;
};

struct PageRequest {
  size_t size;
  // Unset on the first page.
  std::optional<Bookmark> bookmark;
};

// Reads `page_size` and `page_token`. INVALID_ARGUMENT for a token that is damaged, or was issued
// for another RPC or other arguments.
absl::StatusOr<PageRequest> ReadPageRequest(const google::protobuf::Message& request);

std::string PageToken(const google::protobuf::Message& request, const Bookmark& bookmark);

}  // namespace ampgw::fleet
