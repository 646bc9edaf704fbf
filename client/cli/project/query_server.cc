#include "client/cli/project/query_server.h"

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/global_options.h"
#include "client/cli/request_builder.h"
#include "client/lib/connect_options.h"
#include "server/http/curl_request.h"
#include "server/http/url.h"
#include "server/json/document.h"

namespace ampgw::cli {
namespace {

constexpr absl::Duration kQueryTimeout = absl::Hours(1);

std::string OptionOrEnvironment(const Invocation& run, const char* option, const char* variable) {
  return run.Extra(option, std::string(absl::NullSafeStringView(std::getenv(variable))));
}

bool IsInTheClear(absl::string_view url) {
  if (!absl::ConsumePrefix(&url, "http://")) return false;
  const absl::string_view host = url.substr(0, url.find('/'));
  const bool has_port = absl::StrContains(host, ':') && !absl::EndsWith(host, "]");
  return !amp::gateway::internal::IsOnThisMachine(absl::StrCat(host, has_port ? "" : ":80"));
}

absl::Status QueryFailure(const http::Reply& reply) {
  using Outcome = http::Reply::Outcome;
  if (reply.outcome != Outcome::kAnswered) {
    const char* what = reply.outcome == Outcome::kNotSent   ? "cannot reach the query server: "
                       : reply.outcome == Outcome::kNoReply ? "the query failed while it ran, and "
                                                              "its reply was cut off: "
                                                            : "";
    return absl::UnavailableError(what + reply.failure);
  }
  std::string cause = absl::StrCat("the query server answered ", reply.status);
  if (const auto error = json::Document::Parse(reply.body); error.ok()) {
    const std::string message = error->root()["error_message"].StringOrEmpty();
    if (!message.empty()) absl::StrAppend(&cause, ": ", message);
  }
  if (reply.status == 401 || reply.status == 403) cause += " (see --query-token-file)";
  return absl::UnknownError(cause);
}

}  // namespace

QueryServer::QueryServer(Invocation& run, std::string url)
    : run_(&run),
      url_(std::move(url)),
      token_file_(OptionOrEnvironment(run, "--query-token-file", "AMPGW_QUERY_TOKEN_FILE")),
      token_(OptionOrEnvironment(run, "", "AMPGW_QUERY_TOKEN")),
      curl_(curl_easy_init(), curl_easy_cleanup) {}

absl::StatusOr<std::optional<QueryServer>> QueryServer::Of(Invocation& run) {
  const std::string given = OptionOrEnvironment(run, "--query-url", "AMPGW_QUERY_URL");
  if (given.empty()) return std::nullopt;
  const absl::StatusOr<std::string> url = http::ParseBaseUrl(given);
  if (!url.ok()) return About("--query-url", url.status());
  QueryServer server(run, *url + "/");
  if (absl::Status token = server.ReadToken(); !token.ok()) return token;
  return server;
}

absl::Status QueryServer::UseController(const std::string& controller) {
  if (!token_.empty() || !token_file_.empty()) return absl::OkStatus();
  token_ = run_->connection.amp_tokens[controller];
  token_file_ = run_->connection.amp_token_files[controller];
  return ReadToken();
}

absl::Status QueryServer::ReadToken() {
  absl::StatusOr<std::string> token = token_;
  if (!token_file_.empty()) token = ReadTextFile(token_file_, run_->console.in());
  if (token.ok() && token->empty()) return absl::OkStatus();
  // A pipe can be read only once.
  if (std::error_code error; !std::filesystem::is_regular_file(token_file_, error) && token.ok())
    token_file_.clear();
  if (token.ok()) token = amp::gateway::internal::CleanToken(*token, "the query server's token");
  if (!token.ok()) return token.status();
  if (IsInTheClear(url_) && !run_->connection.allow_plaintext_tokens) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a token would go to ", url_, " unencrypted: use https, or --allow-plaintext-tokens"));
  }
  token_ = *std::move(token);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> QueryServer::Rows(const std::string& sql) {
  // While its file is replaced, the last token will do.
  if (absl::Status token = ReadToken(); !token.ok() && token_.empty()) return token;
  http::Request request{
      .method = "POST",
      .url = url_,
      .body = sql,
      .connect_timeout = absl::Seconds(10),
      .timeout = run_->options.timeout.value_or(kQueryTimeout),
      .max_reply_bytes = size_t{64} << 20,
      .ca_file = OptionOrEnvironment(*run_, "--query-ca-file", "AMPGW_QUERY_CA_FILE")};
  if (!token_.empty()) request.headers.emplace_back("Authorization", "Bearer " + token_);
  http::CurlRequest transfer(std::move(request));
  transfer.Prepare(curl_.get());
  const http::Reply reply = transfer.Finish(curl_easy_perform(curl_.get()));
  curl_easy_reset(curl_.get());
  if (reply.outcome != http::Reply::Outcome::kAnswered || reply.status != 200)
    return QueryFailure(reply);

  std::vector<std::string> rows = absl::StrSplit(reply.body, '\n', absl::SkipEmpty());
  for (const std::string& row : rows) {
    const auto parsed = json::Document::Parse(row);
    if (!parsed.ok() || !parsed->root().is_object()) {
      return absl::UnknownError("the reply is not rows of JSON: is this Amp's query server?");
    }
  }
  return rows;
}

absl::StatusOr<uint64_t> QueryServer::CountRows(const std::string& sql) {
  const auto rows = Rows(absl::StrCat("SELECT count(*) AS n FROM (", sql, ")"));
  if (!rows.ok()) return rows.status();
  if (rows->size() == 1) {
    const auto row = json::Document::Parse(rows->front());
    const uint64_t count = row->root()["n"].Uint64();
    if (row->status().ok()) return count;
  }
  return absl::UnknownError("the reply has no count of rows, so the query may have failed midway");
}

}  // namespace ampgw::cli
