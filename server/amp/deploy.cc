#include "server/amp/deploy.h"

#include <cmath>
#include <limits>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "server/amp/datasets.h"
#include "server/call/error.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

constexpr uint64_t kMaxBlock = std::numeric_limits<int64_t>::max();
constexpr uint32_t kMaxConcurrency = std::numeric_limits<uint16_t>::max();
constexpr uint64_t kDefaultBaseDelaySeconds = 1;
constexpr double kDefaultMultiplier = 2;

// Amp's `end_block`; empty for none.
std::string EndText(const SyncOptions& options) {
  // "-0" would be block 0 to Amp.
  if (options.behind_head == 0) return "latest";
  if (options.behind_head.has_value()) return absl::StrCat("-", *options.behind_head);
  return options.end_block.has_value() ? absl::StrCat(*options.end_block) : "";
}

// Amp's spelling of one of our enum values.
std::string SnakeName(absl::string_view enum_name, absl::string_view prefix) {
  return absl::AsciiStrToLower(absl::StripPrefix(enum_name, prefix));
}

// With every default written out, so that equal strategies give equal text. Unset is Amp's default.
std::string RetryJson(const v1::RetryStrategy& retry) {
  const v1::RetryMode mode = retry.strategy() == v1::RETRY_MODE_UNSPECIFIED
                                 ? v1::RETRY_MODE_UNLESS_STOPPED
                                 : retry.strategy();
  json::Object strategy;
  strategy.String("strategy", SnakeName(v1::RetryMode_Name(mode), "RETRY_MODE_"));
  if (mode == v1::RETRY_MODE_NONE) return strategy.Json();
  if (mode == v1::RETRY_MODE_BOUNDED) strategy.Raw("max_attempts", retry.max_attempts());

  const v1::Backoff& given = retry.backoff();
  const v1::BackoffKind kind =
      given.kind() == v1::BACKOFF_KIND_UNSPECIFIED ? v1::BACKOFF_KIND_EXPONENTIAL : given.kind();
  json::Object backoff;
  backoff.String("kind", SnakeName(v1::BackoffKind_Name(kind), "BACKOFF_KIND_"));
  backoff.Raw("base_delay_secs",
              given.has_base_delay_secs() ? given.base_delay_secs() : kDefaultBaseDelaySeconds);
  if (kind != v1::BACKOFF_KIND_FIXED) {
    backoff.Raw(
        "multiplier",
        absl::StrFormat("%.15g", given.has_multiplier() ? given.multiplier() : kDefaultMultiplier));
  }
  if (given.has_max_delay_secs()) backoff.Raw("max_delay_secs", given.max_delay_secs());
  return strategy.Raw("backoff", backoff.Json()).Json();
}

v1::RetryStrategy DecodeRetry(json::Value source) {
  v1::RetryStrategy retry;
  v1::RetryMode mode = v1::RETRY_MODE_UNSPECIFIED;
  v1::RetryMode_Parse("RETRY_MODE_" + absl::AsciiStrToUpper(source["strategy"].StringOrEmpty()),
                      &mode);
  retry.set_strategy(mode);
  if (source["max_attempts"].present()) retry.set_max_attempts(source["max_attempts"].Uint64());

  const json::Value given = source["backoff"];
  v1::Backoff& backoff = *retry.mutable_backoff();
  v1::BackoffKind kind = v1::BACKOFF_KIND_UNSPECIFIED;
  v1::BackoffKind_Parse("BACKOFF_KIND_" + absl::AsciiStrToUpper(given["kind"].StringOrEmpty()),
                        &kind);
  backoff.set_kind(kind);
  if (given["base_delay_secs"].present())
    backoff.set_base_delay_secs(given["base_delay_secs"].Uint64());
  if (given["multiplier"].present()) backoff.set_multiplier(given["multiplier"].Double());
  if (given["max_delay_secs"].present())
    backoff.set_max_delay_secs(given["max_delay_secs"].Uint64());
  return retry;
}

absl::string_view RetryProblem(const v1::RetryStrategy& retry) {
  const v1::Backoff& backoff = retry.backoff();
  if (retry.strategy() == v1::RETRY_MODE_UNSPECIFIED || !v1::RetryMode_IsValid(retry.strategy())) {
    return "strategy must be NONE, BOUNDED or UNLESS_STOPPED";
  }
  if ((retry.strategy() == v1::RETRY_MODE_BOUNDED) != (retry.max_attempts() > 0)) {
    return "max_attempts must be at least 1 with BOUNDED, and unset otherwise";
  }
  if (retry.strategy() == v1::RETRY_MODE_NONE && retry.has_backoff())
    return "NONE takes no backoff";
  if (!v1::BackoffKind_IsValid(backoff.kind())) return "backoff.kind is not known";
  if (backoff.kind() == v1::BACKOFF_KIND_FIXED &&
      (backoff.has_multiplier() || backoff.has_max_delay_secs())) {
    return "a FIXED backoff takes no multiplier or max_delay_secs";
  }
  if (backoff.has_multiplier() &&
      !(std::isfinite(backoff.multiplier()) && backoff.multiplier() > 0)) {
    return "backoff.multiplier must be a positive number";
  }
  return "";
}

// Whether Amp refuses a deploy with this field. Amp parses the body before it resolves the
// revision, and no manifest has this hash, so nothing is deployed either way.
Task<bool> RefusesField(Upstream upstream, DatasetRef dataset, std::string key, std::string value) {
  const Request probe = RevisionRequest("POST", dataset.At(std::string(64, '0')), "/deploy")
                            .Body(json::Object().Raw(key, value).Json());
  const absl::Status outcome = (co_await upstream.controller->Read(upstream.call, probe)).status();
  if (absl::IsInvalidArgument(outcome)) co_return true;
  if (outcome.ok() || absl::IsNotFound(outcome)) co_return false;
  co_return outcome;
}

// A field that Amp knows is one in which it refuses nonsense.
Task<bool> KnowsField(Upstream upstream, DatasetRef dataset, std::string key, Feature feature) {
  const bool known =
      co_await Try(RefusesField(upstream, std::move(dataset), std::move(key), "[[]]"));
  upstream.controller->NoteFeature(feature, known);
  co_return known;
}

}  // namespace

absl::Status CheckDeployOptions(const SyncOptions& options, const v1::Dataset& dataset) {
  if (options.end_block > kMaxBlock || options.behind_head > kMaxBlock) {
    return call::InvalidRequest(
        absl::StrCat("end_block and behind_head can be at most ", kMaxBlock));
  }
  if (options.end_block.has_value() && *options.end_block < dataset.start_block()) {
    return call::InvalidRequest(absl::StrCat("end_block ", *options.end_block,
                                             " is below the dataset's start block ",
                                             dataset.start_block()));
  }
  if (options.concurrency == 0 || options.concurrency > kMaxConcurrency) {
    return call::InvalidRequest(absl::StrCat("concurrency must be from 1 to ", kMaxConcurrency));
  }
  if (dataset.kind() == kDerivedKind && (options.concurrency > 1 || !options.verify.empty())) {
    return call::InvalidRequest(
        "concurrency and verify are for raw datasets: Amp would ignore them on this derived one");
  }
  if (!options.verify.empty() && (options.verify == "solana") != (dataset.kind() == "solana")) {
    return call::InvalidRequest(absl::StrCat("verify ", call::Quoted(options.verify),
                                             " does not fit a dataset of kind ", dataset.kind()));
  }
  if (const absl::string_view problem = options.retry ? RetryProblem(*options.retry) : "";
      !problem.empty()) {
    return call::InvalidRequest(absl::StrCat("retry_strategy: ", problem));
  }
  return options.worker_id.empty() ? absl::OkStatus() : CheckWorkerSelector(options.worker_id);
}

Task<std::string> DeployBody(Upstream upstream, v1::Dataset dataset, SyncOptions options) {
  const DatasetRef ref = PinnedRef(dataset);
  json::Object body;
  if (const std::string end = EndText(options); !end.empty()) body.String("end_block", end);
  if (!options.worker_id.empty()) body.String("worker_id", options.worker_id);

  if (options.concurrency > 1) {
    // One name only: where the old one is an alias, Amp would refuse both together.
    const bool renamed =
        co_await Try(KnowsField(upstream, ref, "concurrency", Feature::kConcurrency));
    body.Raw(renamed ? "concurrency" : "parallelism", options.concurrency);
  }
  if (!options.verify.empty()) {
    const bool boolean =
        co_await Try(RefusesField(upstream, ref, "verify", json::Quote("ethereum")));
    upstream.controller->NoteFeature(Feature::kVerifyString, !boolean);
    if (boolean && options.verify == "solana") co_return upstream.Unsupported("verify \"solana\"");
    if (boolean && options.verify != "ethereum") {
      co_return call::InvalidRequest(absl::StrCat("verify must be \"ethereum\" or \"solana\", not ",
                                                  call::Quoted(options.verify)));
    }
    body.Raw("verify", boolean ? "true" : json::Quote(options.verify));
  }
  if (options.retry.has_value()) {
    const std::string retry = RetryJson(*options.retry);
    if (co_await Try(KnowsField(upstream, ref, "retry_strategy", Feature::kRetryStrategy))) {
      body.Raw("retry_strategy", retry);
    } else if (retry != RetryJson({})) {
      co_return upstream.Unsupported("retry_strategy: it always retries without limit");
    }
  }
  co_return body.Json();
}

Task<int64_t> Deploy(Upstream upstream, DatasetRef pinned, std::string body) {
  return Write<int64_t>(
      upstream, RevisionRequest("POST", pinned, "/deploy").Body(std::move(body)), {},
      [](json::Value reply, const std::string&) { return reply["job_id"].Int64(); });
}

std::string OptionsDifference(const SyncOptions& options, const v1::Job& job) {
  const absl::StatusOr<json::Document> document = json::Document::Parse(job.descriptor_json());
  if (!document.ok()) return "its options are not known";
  const json::Value descriptor = document->root();
  std::vector<std::string> differences;
  const auto compare = [&differences](absl::string_view option, const absl::AlphaNum& running,
                                      const absl::AlphaNum& asked) {
    if (running.Piece() == asked.Piece()) return;
    differences.push_back(absl::StrCat(option, " is ",
                                       running.size() == 0 ? "unset" : running.Piece(), ", not ",
                                       asked.size() == 0 ? "unset" : asked.Piece()));
  };

  compare("the end", EndText(EndOf(job)), EndText(options));
  const json::Value writers =
      descriptor["max_writers"].present() ? descriptor["max_writers"] : descriptor["concurrency"];
  compare("concurrency", writers.present() ? writers.Json() : "1", options.concurrency);
  const json::Value verify = descriptor["verify"];
  compare("verify", verify.is_bool() ? (verify.Bool() ? "ethereum" : "") : verify.StringOrEmpty(),
          options.verify);
  compare("retry_strategy", RetryJson(DecodeRetry(descriptor["retry_strategy"])),
          RetryJson(options.retry.value_or(v1::RetryStrategy())));
  if (!SelectorFits(options.worker_id, job.node_id())) {
    compare("the worker", job.node_id(), options.worker_id);
  }
  return absl::StrJoin(differences, "; ");
}

std::optional<uint64_t> MaxAttemptsOf(const v1::Job& job) {
  const absl::StatusOr<json::Document> descriptor = json::Document::Parse(job.descriptor_json());
  if (!descriptor.ok()) return std::nullopt;
  const v1::RetryStrategy retry = DecodeRetry(descriptor->root()["retry_strategy"]);
  if (retry.strategy() == v1::RETRY_MODE_NONE) return 1;
  if (retry.strategy() == v1::RETRY_MODE_BOUNDED) return retry.max_attempts();
  return std::nullopt;
}

}  // namespace ampgw::amp
