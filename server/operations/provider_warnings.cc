#include "server/operations/provider_warnings.h"

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/call/error.h"

namespace ampgw::operations {

std::vector<v1::Warning> ProviderWarnings(const v1::PutProviderRequest& provider) {
  // The keys without a default, in the April release.
  static const std::map<std::string, std::vector<std::string>> kNeeded = {
      {"bitcoin-rpc", {"network", "url"}}, {"evm-rpc", {"network", "url"}},
      {"firehose", {"network", "url"}},    {"solana", {"network", "rpc_provider_info"}},
      {"static", {"object_store_root"}},   {"tempo", {"network", "url"}}};
  std::vector<v1::Warning> warnings;
  const auto warn = [&warnings](const char* reason, const std::string& message) {
    warnings.emplace_back().set_reason(reason);
    warnings.back().set_message(message);
  };
  const auto needed = kNeeded.find(provider.kind());
  if (needed == kNeeded.end()) {
    const auto kind = [](std::string* text, const auto& entry) { *text += entry.first; };
    warn("UNKNOWN_KIND",
         absl::StrCat("the kind ", call::Quoted(provider.kind()),
                      " is not known, so no job may use this provider. The known kinds are ",
                      absl::StrJoin(kNeeded, ", ", kind)));
    return warnings;
  }
  const auto config =
      json::Document::Parse(provider.config_json().empty() ? "{}" : provider.config_json());
  if (!config.ok()) return warnings;
  for (const std::string& key : needed->second) {
    if (config->root()[key].present()) continue;
    warn("MISSING_KEY", absl::StrCat("a provider of kind ", provider.kind(), " needs the key \"",
                                     key, "\", so no job can use this one"));
  }
  return warnings;
}

}  // namespace ampgw::operations
