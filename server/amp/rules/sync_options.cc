#include "server/amp/rules/sync_options.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "absl/strings/str_join.h"
#include "server/call/error.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

constexpr uint64_t kMaxBlock = std::numeric_limits<int64_t>::max();
constexpr uint32_t kMaxConcurrency = std::numeric_limits<uint16_t>::max();

}  // namespace

std::string VerifyOf(json::Value descriptor) {
  const json::Value verify = descriptor["verify"];
  return verify.is_bool() ? (verify.Bool() ? "ethereum" : "") : verify.StringOrEmpty();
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
    if (std::ranges::count(dataset.tables(), table) == 0) {
      return unfit(absl::StrCat(" with no table ", table,
                                ": Amp's check needs EVM's blocks, transactions and logs"));
    }
  }
  return absl::OkStatus();
}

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
  if (dataset.kind() == kDerivedKind &&
      (options.concurrency > 1 || !options.verify.empty() || !options.provider.empty())) {
    return call::InvalidRequest(
        "concurrency, verify and provider are for raw datasets: Amp would ignore them on this "
        "derived one");
  }
  if (!options.provider.empty()) {
    if (absl::Status valid = CheckProviderName(options.provider); !valid.ok()) return valid;
  }
  if (absl::Status fits = CheckVerify(options.verify, dataset); !fits.ok()) return fits;
  if (options.retry.has_value()) {
    if (absl::Status valid = CheckRetry(*options.retry); !valid.ok()) return valid;
  }
  return options.worker_id.empty() ? absl::OkStatus() : CheckWorkerSelector(options.worker_id);
}

std::string EndText(const SyncOptions& options) {
  // "-0" would be block 0 to Amp.
  if (options.behind_head == 0) return "latest";
  if (options.behind_head.has_value()) return absl::StrCat("-", *options.behind_head);
  return options.end_block.has_value() ? absl::StrCat(*options.end_block) : "";
}

SyncOptions OptionsOf(const v1::Job& job) {
  SyncOptions options = EndOf(job);
  options.retry = RetryOf(job);
  if (options.retry && options.retry->strategy() == v1::RETRY_MODE_NONE)
    options.retry->clear_backoff();
  const absl::StatusOr<json::Document> document = json::Document::Parse(job.descriptor_json());
  if (!document.ok()) return options;
  const json::Value descriptor = document->root();
  const json::Value writers =
      descriptor["max_writers"].present() ? descriptor["max_writers"] : descriptor["concurrency"];
  if (writers.present()) options.concurrency = static_cast<uint32_t>(writers.Uint64());
  options.verify = VerifyOf(descriptor);
  for (const char* key : {"provider_name", "provider"}) {
    if (descriptor[key].is_string()) options.provider = descriptor[key].String();
  }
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
  if (!options.provider.empty()) compare("provider", has.provider, options.provider);
  compare("retry_strategy", RetryJson(has.retry.value_or(v1::RetryStrategy())),
          RetryJson(options.retry.value_or(v1::RetryStrategy())));
  if (!SelectorFits(options.worker_id, job.node_id())) {
    compare("the worker", job.node_id(), options.worker_id);
  }
  return absl::StrJoin(differences, "; ");
}

}  // namespace ampgw::amp
