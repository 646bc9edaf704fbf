#include "server/amp/providers.h"

#include "absl/strings/match.h"
#include "server/amp/size_limits.h"
#include "server/call/error.h"
#include "server/json/shorten.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

constexpr absl::string_view kRedacted = "[REDACTED]";

// Keys are arbitrary, so only those known to be harmless keep their values.
v1::Provider DecodeProvider(json::Value source, const std::string& controller, Secrets secrets) {
  v1::Provider provider;
  provider.set_controller(controller);
  provider.set_name(source["name"].String());
  provider.set_kind(source["kind"].String());
  json::Object config;
  for (const auto& [key, value] : source.Members()) {
    if (key == "name" || key == "kind") continue;
    const bool network = key == "network" && value.is_string();
    if (network) provider.set_network(value.String());
    if (network || secrets == Secrets::kReveal) {
      config.Raw(key, value.Json());
    } else {
      config.String(key, kRedacted);
      provider.set_redacted(true);
    }
  }
  provider.set_config_json(config.Json());
  return provider;
}

}  // namespace

Task<std::vector<v1::Provider>> ListProviders(Upstream upstream, Secrets secrets) {
  return Read<std::vector<v1::Provider>>(
      upstream, Request("GET", "/providers"),
      [secrets](json::Value reply, const std::string& name) {
        std::vector<v1::Provider> providers;
        for (const json::Value item : reply["providers"].Items()) {
          providers.push_back(DecodeProvider(item, name, secrets));
        }
        return providers;
      });
}

Task<v1::Provider> GetProvider(Upstream upstream, std::string name, Secrets secrets) {
  return Read<v1::Provider>(upstream, Request("GET", "/providers/{name}", {{"name", name}}),
                            [secrets](json::Value reply, const std::string& controller) {
                              return DecodeProvider(reply, controller, secrets);
                            });
}

Task<void> PutProvider(Upstream upstream, v1::PutProviderRequest provider) {
  // The list has it in `{"providers": [...]}`.
  const json::Document config = co_await Try(ParseStoredDocument(
      upstream, "config_json", provider.config_json().empty() ? "{}" : provider.config_json(), 2));
  json::Object body;
  body.String("name", provider.name()).String("kind", provider.kind());
  for (const auto& [key, value] : config.root().Members()) {
    const std::string text = value.Json();
    const bool redacted = absl::StrContains(text, kRedacted);
    if (redacted || absl::StrContains(text, json::kCutMark)) {
      co_return call::InvalidRequest(
          absl::StrCat("config_json holds ", redacted ? kRedacted : "a value that was cut", " in ",
                       call::Quoted(key), ": writing it would destroy the real value"));
    }
    if (key != "name" && key != "kind") {
      body.Raw(key, text);
    } else if (text != json::Quote(key == "name" ? provider.name() : provider.kind())) {
      co_return call::InvalidRequest(
          absl::StrCat("config_json has another ", key, " than the request: leave it out"));
    }
  }
  co_return co_await Write(upstream, Request("POST", "/providers").Body(body.Json()));
}

Task<void> DeleteProvider(Upstream upstream, std::string name) {
  return Write(std::move(upstream), Request("DELETE", "/providers/{name}", {{"name", name}}));
}

}  // namespace ampgw::amp
