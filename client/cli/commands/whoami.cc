#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"

namespace ampgw::cli {
namespace {

// As the gateway's configuration writes it.
std::string RoleWord(v1::Role role) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Role_Name(role), "ROLE_"));
}

Lines CallerView(const v1::WhoAmIResponse& caller) {
  Lines rows;
  const auto add = [&rows](const std::string& label, const std::string& value) {
    if (!value.empty()) rows.push_back({{label, Style::kDim}, {value}});
  };
  add("Caller", caller.caller());
  add("Subject", caller.subject());
  add("Token expires", FieldText(caller, "expires_at"));
  add(caller.namespaces().empty() ? "Role" : "Role elsewhere", RoleWord(caller.role()));
  for (const auto& [ns, role] :
       std::map<std::string, v1::Role>(caller.namespaces().begin(), caller.namespaces().end())) {
    add("Role in " + ns, RoleWord(role));
  }
  add("Controllers",
      caller.controllers().empty() ? "none" : absl::StrJoin(caller.controllers(), ", "));
  for (const auto& [label, limit] :
       {std::pair("Max calls", caller.max_calls()), std::pair("Max streams", caller.max_streams()),
        std::pair("Calls per second", caller.calls_per_second())}) {
    if (limit > 0) add(label, absl::StrCat(limit));
  }
  return AlignColumns(rows);
}

}  // namespace

Command WhoAmICommand() {
  return {.names = {"whoami"},
          .summary = "Show who the gateway takes you for, and your rights",
          .request = v1::WhoAmIRequest::descriptor(),
          .examples = {""},
          .action = Show(CallerView)};
}

}  // namespace ampgw::cli
