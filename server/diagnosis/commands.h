// The `ampgw` commands that advice names. Each can be pasted into a shell as it is.
#pragma once

#include <initializer_list>
#include <string>

#include "absl/strings/string_view.h"
#include "amp/gateway/v1/common.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::diagnosis {

// `ampgw <verb> <words> --controller <controller>`, with the words quoted where they need it.
std::string Command(absl::string_view controller, absl::string_view verb,
                    std::initializer_list<std::string> words = {});
// `ampgw jobs <verb> eu/42 <words>`.
std::string JobCommand(absl::string_view verb, const v1::Job& job,
                       std::initializer_list<std::string> words = {});

}  // namespace ampgw::diagnosis
