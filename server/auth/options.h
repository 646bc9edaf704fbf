// Who may call. All of it is already validated.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/call/caller.h"

namespace ampgw::auth {

// A caller, and the credentials that prove it. No two callers share one.
struct KnownCaller {
  call::Caller caller;
  std::vector<std::string> tokens = {};
  // Subject alternative names, or the common name of a certificate that has none.
  std::vector<std::string> certificate_names = {};
};

struct Options {
  std::vector<KnownCaller> callers;
  // The role of a call with no credential. Unset: it is refused.
  std::optional<call::Role> anonymous_role;
  // The names of all configured controllers.
  std::vector<std::string> controllers;
};

}  // namespace ampgw::auth
