#include "sim/job_spec.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "sim/errors.h"
#include "sim/text.h"

namespace ampsim {
namespace {

BadBody UnknownVariant(const std::string& what, const std::string& variant) {
  return BadBody(absl::StrCat(what, ": unknown variant `", variant, "`"));
}

// Sets the policy's delays, and returns the backoff with its defaults written out.
Json ParseBackoff(const Json& backoff, RetryPolicy& policy) {
  const std::string kind = StringOr(backoff, "kind", "exponential");
  const uint64_t base = UnsignedOr(backoff, "base_delay_secs", 1);
  policy.base_seconds = static_cast<double>(base);
  Json complete = {{"kind", kind}, {"base_delay_secs", base}};
  if (kind == "fixed") {
    policy.multiplier = 1;
  } else if (kind == "exponential" || kind == "exponential_with_jitter") {
    complete["multiplier"] = policy.multiplier = NumberOr(backoff, "multiplier", 2);
    if (const Json* max = Optional(backoff, "max_delay_secs")) {
      policy.max_seconds = static_cast<double>(AsUnsigned(*max, "max_delay_secs"));
      complete["max_delay_secs"] = *max;
    }
  } else {
    throw UnknownVariant("retry_strategy.backoff.kind", kind);
  }
  return complete;
}

RetryPolicy ParseRetryStrategy(const Json& given) {
  if (!given.is_object()) throw BadBody("retry_strategy: invalid type, expected a map");
  RetryPolicy policy;
  const std::string strategy = StringAt(given, "strategy");
  Json complete = {{"strategy", strategy}};
  if (strategy == "none") {
    policy.max_attempts = 1;
  } else if (strategy == "bounded") {
    policy.max_attempts = AsUnsigned(Required(given, "max_attempts"), "max_attempts",
                                     std::numeric_limits<uint32_t>::max());
    complete["max_attempts"] = *policy.max_attempts;
  } else if (strategy != "unless_stopped") {
    throw UnknownVariant("retry_strategy.strategy", strategy);
  }
  if (strategy != "none") {
    complete["backoff"] = ParseBackoff(given.value("backoff", Json::object()), policy);
  }
  policy.json = Dump(SortKeys(complete));
  return policy;
}

std::string ParseEndBlock(const std::string& text) {
  if (text == "latest") return text;
  if (const auto number = ParseInteger(text)) return absl::StrCat(*number);
  throw BadBody("invalid end block value: '" + text + "' (expected 'latest' or an integer)");
}

std::string ParseVerify(const Json& body, const Features& features) {
  if (!features.verify_string) return BoolOr(body, "verify", false) ? "true" : "";
  const Json* verify = Optional(body, "verify");
  if (verify == nullptr) return "";
  const std::string& chain = AsString(*verify, "verify");
  if (chain != "ethereum" && chain != "solana") throw UnknownVariant("verify", chain);
  return Dump(*verify);
}

}  // namespace

absl::Duration RetryPolicy::DelayAfter(uint64_t attempts) const {
  if (base_seconds == 0) return absl::ZeroDuration();
  const double seconds = base_seconds * std::pow(multiplier, static_cast<double>(attempts));
  return absl::Seconds(std::min(seconds, max_seconds.value_or(seconds)));
}

std::string JobSpec::Key() const {
  if (kind == kCompositeJob) return Sha256("deployment of " + dataset.Text());
  return Sha256(absl::StrCat(kind, ":", location_id ? absl::StrCat(location_id) : dataset.Text()));
}

std::string JobSpec::Descriptor(const Features& features) const {
  if (kind == kCompositeJob) return R"({"kind":"composite"})";
  // Keys are in alphabetical order. This is text and not Json because tests make jobs in bulk.
  std::string json = "{";
  if (location_id == 0) {
    absl::StrAppend(&json, R"("dataset_name":")", dataset.name, R"(","dataset_namespace":")",
                    dataset.ns, R"(",)");
  }
  if (FillsTables()) {
    absl::StrAppend(&json, R"("end_block":)", end_block ? '"' + *end_block + '"' : "null", ",");
  }
  absl::StrAppend(&json, R"("kind":")", kind, R"(",)");
  if (location_id == 0) {
    absl::StrAppend(&json, R"("manifest_hash":")", dataset.revision, R"(")");
  } else {
    absl::StrAppend(&json, R"("location_id":)", location_id);
  }
  if (kind == kRawJob) absl::StrAppend(&json, R"(,"max_writers":)", writers);
  if (kind == kRawJob && provider) absl::StrAppend(&json, R"(,"provider":)", Dump(*provider));
  if (features.retry_strategy) absl::StrAppend(&json, R"(,"retry_strategy":)", retry.json);
  if (kind == kRawJob) {
    const char* off = features.verify_string ? "null" : "false";
    absl::StrAppend(&json, R"(,"verify":)", verify.empty() ? off : verify);
  }
  return json + "}";
}

JobSpec DefaultSpec(const std::string& kind, const Reference& dataset) {
  JobSpec spec;
  spec.kind = kind;
  spec.dataset = dataset;
  return spec;
}

JobSpec ParseJobOptions(const Json& body, const char* writers_key, const Features& features) {
  JobSpec spec;
  if (const Json* end_block = Optional(body, "end_block")) {
    spec.end_block = ParseEndBlock(AsString(*end_block, "end_block"));
  }
  spec.writers = UnsignedOr(body, writers_key, 1, std::numeric_limits<uint16_t>::max());
  spec.verify = ParseVerify(body, features);
  const Json* retry = Optional(body, "retry_strategy");
  if (features.retry_strategy && retry != nullptr) spec.retry = ParseRetryStrategy(*retry);
  if (features.provider_option && body.contains("provider"))
    spec.provider = StringAt(body, "provider");
  return spec;
}

}  // namespace ampsim
