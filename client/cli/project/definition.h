#pragma once

// The part of the server that understands a project, which `ampgw` shares. Include it only through
// this file.

#include "amp/gateway/v1/project_service.pb.h"
#include "server/amp/rules/manifest_checks.h"
#include "server/amp/rules/sql_words.h"
#include "server/project/definition/abi.h"
#include "server/project/definition/wanted.h"

namespace ampgw::cli {

// The server's `ampgw::amp` would hide the client library's `::amp`.
namespace amp = ::amp;
namespace rules = ::ampgw::amp;

}  // namespace ampgw::cli
