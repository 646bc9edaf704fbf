#include "sim/settings.h"

#include <algorithm>
#include <limits>

#include "sim/errors.h"

namespace ampsim {
namespace {

// Far above any real rate, and low enough that block arithmetic cannot overflow.
constexpr double kMaxBlocksPerSecond = 1e9;

double RateOr(const Json& changes, const char* key, double fallback) {
  const double rate = NumberOr(changes, key, fallback);
  if (rate > kMaxBlocksPerSecond) throw BadBody(std::string(key) + ": at most 1e9");
  return rate;
}

void ChangeFeatures(Settings& settings, const Json& changes) {
  if (changes.contains("api")) {
    settings.api = StringAt(changes, "api");
    const std::optional<Features> features = FeaturesOfRelease(settings.api);
    if (!features) throw BadBody("api: expected 2026-03, 2026-04 or 2026-11");
    settings.features = *features;
  }
  const auto switches = FeatureSwitches(settings.features);
  for (const auto& [name, on] : MembersAt(changes, "features")) {
    if (!switches.contains(name)) throw BadBody("unknown feature `" + name + "`");
    *switches.at(name) = AsBool(*on, name);
  }
}

void ChangeChain(Chain& chain, const Json& changes, absl::Time now) {
  if (changes.contains("head") || changes.contains("head_blocks_per_second")) {
    chain.known_block =
        UnsignedOr(changes, "head", chain.Head(now), std::numeric_limits<int64_t>::max());
    chain.known_at = now;
    chain.blocks_per_second = RateOr(changes, "head_blocks_per_second", chain.blocks_per_second);
  }
  if (const Json* slots = Optional(changes, "skipped_slots")) {
    chain.skipped_slots.clear();
    for (const Json& slot : AsArray(*slots, "skipped_slots")) {
      chain.skipped_slots.insert(
          AsUnsigned(slot, "skipped_slots", std::numeric_limits<int64_t>::max()));
    }
    if (chain.skipped_slots.contains(0)) throw BadBody("skipped_slots: slot 0 has a block");
  }
  chain.up = BoolOr(changes, "chain_up", chain.up);
  chain.url = StringOr(changes, "chain_url", chain.url);
}

void ChangeTokens(Settings& settings, const Json& changes) {
  if (changes.contains("tokens")) settings.tokens.reset();
  if (const Json* tokens = Optional(changes, "tokens")) {
    settings.tokens = AsStrings(*tokens, "tokens");
  }
  if (changes.contains("scoped_tokens")) settings.scoped_tokens.clear();
  for (const auto& [token, namespaces] : MembersAt(changes, "scoped_tokens")) {
    settings.scoped_tokens[token] = AsStrings(*namespaces, "scoped_tokens");
  }
  if (changes.contains("read_only_tokens")) {
    settings.read_only_tokens = AsStrings(changes["read_only_tokens"], "read_only_tokens");
  }
}

}  // namespace

uint64_t Chain::Head(absl::Time now) const {
  const double seconds = std::max(0.0, absl::ToDoubleSeconds(now - known_at));
  return known_block + static_cast<uint64_t>(seconds * blocks_per_second);
}

absl::Time Chain::TimeOf(uint64_t block) const {
  const double blocks_later = static_cast<double>(block) - static_cast<double>(known_block);
  const double rate = blocks_per_second > 0 ? blocks_per_second : 1;
  return std::max(absl::UnixEpoch(), known_at + absl::Seconds(blocks_later / rate));
}

uint64_t Chain::BlockFrom(uint64_t slot) const {
  while (skipped_slots.contains(slot)) ++slot;
  return slot;
}

uint64_t Chain::BlockUpTo(uint64_t slot) const {
  while (skipped_slots.contains(slot)) --slot;
  return slot;
}

Settings ChangedSettings(Settings settings, const Json& changes, absl::Time now) {
  RejectOtherKeys(
      changes, {"api", "features", "blocks_per_second", "head", "head_blocks_per_second",
                "retry_sweep_seconds", "manual", "database_down", "database_timeout_seconds",
                "hidden_events", "tokens", "read_only_tokens", "scoped_tokens", "require_provider",
                "chain_up", "chain_url", "skipped_slots"});
  ChangeFeatures(settings, changes);
  ChangeChain(settings.chain, changes, now);
  ChangeTokens(settings, changes);
  settings.blocks_per_second = RateOr(changes, "blocks_per_second", settings.blocks_per_second);
  settings.retry_sweep_seconds =
      NumberOr(changes, "retry_sweep_seconds", settings.retry_sweep_seconds);
  settings.database_timeout_seconds =
      NumberOr(changes, "database_timeout_seconds", settings.database_timeout_seconds);
  settings.manual = BoolOr(changes, "manual", settings.manual);
  settings.database_down = BoolOr(changes, "database_down", settings.database_down);
  settings.require_provider = BoolOr(changes, "require_provider", settings.require_provider);
  settings.hidden_events = UnsignedOr(changes, "hidden_events", settings.hidden_events);
  return settings;
}

Json SettingsJson(Settings settings, absl::Time now) {
  Json features = Json::object();
  for (const auto& [name, on] : FeatureSwitches(settings.features)) features[name] = *on;
  return {{"api", settings.api},
          {"features", features},
          {"blocks_per_second", settings.blocks_per_second},
          {"head", settings.chain.Head(now)},
          {"head_blocks_per_second", settings.chain.blocks_per_second},
          {"retry_sweep_seconds", settings.retry_sweep_seconds},
          {"manual", settings.manual},
          {"database_down", settings.database_down},
          {"database_timeout_seconds", settings.database_timeout_seconds},
          {"hidden_events", settings.hidden_events},
          {"tokens", settings.tokens ? Json(*settings.tokens) : Json()},
          {"read_only_tokens", settings.read_only_tokens},
          {"scoped_tokens", settings.scoped_tokens},
          {"require_provider", settings.require_provider},
          {"skipped_slots", settings.chain.skipped_slots},
          {"chain_up", settings.chain.up},
          {"chain_url", settings.chain.url}};
}

}  // namespace ampsim
