#include "server/amp/deploy.h"

#include <limits>
#include <vector>

#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/call/error.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

constexpr uint64_t kMaxBlock = std::numeric_limits<int64_t>::max();
constexpr uint32_t kMaxConcurrency = std::numeric_limits<uint16_t>::max();

std::string VerifyOf(json::Value descriptor) {
  const json::Value verify = descriptor["verify"];
  return verify.is_bool() ? (verify.Bool() ? "ethereum" : "") : verify.StringOrEmpty();
}

// Amp's `end_block`; empty for none.
std::string EndText(const SyncOptions& options) {
  // "-0" would be block 0 to Amp.
  if (options.behind_head == 0) return "latest";
  if (options.behind_head.has_value()) return absl::StrCat("-", *options.behind_head);
  return options.end_block.has_value() ? absl::StrCat(*options.end_block) : "";
}

// Amp's check reads these tables with the columns of `evm-rpc`. The other kinds that have them are
// known to lack some of those columns.
absl::Status CheckVerify(const std::string& verify, const v1::Dataset& dataset) {
  const auto unfit = [&](absl::string_view why) {
    return call::InvalidRequest(absl::StrCat(
        "verify ", call::Quoted(verify), " does not fit a dataset of kind ", dataset.kind(), why));
  };
  if (!verify.empty() && (verify == "solana") != (dataset.kind() == "solana")) return unfit("");
  if (verify != "ethereum") return absl::OkStatus();
  if (dataset.kind() == "firehose" || dataset.kind() == "tempo") {
    return unfit(": Amp's check needs the columns of evm-rpc");
  }
  for (const char* table : {"blocks", "transactions", "logs"}) {
    if (!CheckHasTable(dataset, table).ok()) {
      return unfit(absl::StrCat(" with no table ", table,
                                ": Amp's check needs EVM's blocks, transactions and logs"));
    }
  }
  return absl::OkStatus();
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

// Amp ignores a field that it does not know, so only a known one makes it refuse a bad value.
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
  if (absl::Status fits = CheckVerify(options.verify, dataset); !fits.ok()) return fits;
  if (options.retry.has_value()) {
    if (absl::Status valid = CheckRetry(*options.retry); !valid.ok()) return valid;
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

SyncOptions OptionsOf(const v1::Job& job) {
  SyncOptions options = EndOf(job);
  options.retry = RetryOf(job);
  const absl::StatusOr<json::Document> document = json::Document::Parse(job.descriptor_json());
  if (!document.ok()) return options;
  const json::Value descriptor = document->root();
  const json::Value writers =
      descriptor["max_writers"].present() ? descriptor["max_writers"] : descriptor["concurrency"];
  if (writers.present()) options.concurrency = static_cast<uint32_t>(writers.Uint64());
  options.verify = VerifyOf(descriptor);
  return options;
}

std::string OptionsDifference(const SyncOptions& options, const v1::Job& job) {
  if (!json::Document::Parse(job.descriptor_json()).ok()) return "its options are not known";
  const SyncOptions has = OptionsOf(job);
  std::vector<std::string> differences;
  const auto compare = [&differences](absl::string_view option, const absl::AlphaNum& running,
                                      const absl::AlphaNum& asked) {
    if (running.Piece() == asked.Piece()) return;
    differences.push_back(absl::StrCat(option, " is ",
                                       running.size() == 0 ? "unset" : running.Piece(), ", not ",
                                       asked.size() == 0 ? "unset" : asked.Piece()));
  };

  compare("the end", EndText(has), EndText(options));
  compare("concurrency", has.concurrency, options.concurrency);
  compare("verify", has.verify, options.verify);
  compare("retry_strategy", RetryJson(has.retry.value_or(v1::RetryStrategy())),
          RetryJson(options.retry.value_or(v1::RetryStrategy())));
  if (!SelectorFits(options.worker_id, job.node_id())) {
    compare("the worker", job.node_id(), options.worker_id);
  }
  return absl::StrJoin(differences, "; ");
}

Task<void> CheckDescriptor(Upstream upstream, std::string descriptor_json) {
  const json::Document document =
      co_await Try(upstream.ParseDocument("descriptor_json", descriptor_json));
  const json::Value descriptor = document.root();
  const v1::RetryStrategy retry = DecodeRetry(descriptor["retry_strategy"]);
  // Amp would also take an array for an object, so what cannot be read here must not pass.
  if (!document.status().ok()) co_return call::InvalidRequest(document.status().message());
  co_await Try(CheckBackoff(retry));

  const json::Value hash = descriptor["manifest_hash"];
  if (VerifyOf(descriptor).empty() || !IsHash(hash.StringOrEmpty())) co_return absl::OkStatus();
  const auto dataset = co_await ResolveForJob(upstream, {"_", "_", hash.String()});
  // If the manifest cannot be read, Amp decides whether to take the job.
  co_return dataset.ok() ? CheckVerify(VerifyOf(descriptor), **dataset) : absl::OkStatus();
}

}  // namespace ampgw::amp
