#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands/groups.h"
#include "client/cli/request_builder.h"
#include "client/cli/ui/follower.h"
#include "client/cli/ui/http_server.h"

namespace ampgw::cli {
namespace {

absl::StatusOr<http::Address> ListenAddress(const Invocation& run) {
  auto address = http::ParseAddress(run.Extra("--listen", "127.0.0.1:0"));
  if (address.ok() && address->IsLoopback()) return address;
  return absl::InvalidArgumentError(
      "--listen must be a loopback address and a port, such as 127.0.0.1:8080, since the page "
      "shows all that your credentials may read; from another machine, use ssh -L");
}

// Finds a wrong address, credential or filter here, and not only on the page. It asks Amp nothing.
absl::Status CheckGateway(const Invocation& run) {
  const auto& filter = run.As<v1::ListDatasetHealthRequest>();
  const auto caller = run.client.Call(v1::WhoAmIRequest(), run.options);
  if (!caller.ok()) return caller.status();
  const auto& usable = caller->controllers();
  if (filter.controller().empty() ||
      std::find(usable.begin(), usable.end(), filter.controller()) != usable.end()) {
    return absl::OkStatus();
  }
  return absl::NotFoundError(absl::StrCat("you may use no controller \"", filter.controller(),
                                          "\", only: ", absl::StrJoin(usable, ", ")));
}

absl::Status ServeConsole(Invocation& run) {
  auto address = ListenAddress(run);
  ui::HttpServer server;
  if (address.ok()) address = server.Listen(*address);
  if (!address.ok()) return address.status();
  const auto secret = ui::NewSecret();
  if (!secret.ok()) return secret.status();

  // A browser sends the fragment to nobody.
  const std::string url = absl::StrCat("http://", address->ToString(), "/#/?secret=", *secret);
  run.console.Print({{run.json ? absl::StrCat(R"({"url":")", url, R"("})") : url}});
  if (absl::Status usable = CheckGateway(run); !usable.ok()) return usable;
  run.console.Note({"Open that address in a browser. It only reads. Ctrl-C ends it."});

  ui::Records records;
  ui::Reads reads(run.client);
  ui::Follower follower(run.client, run.As<v1::ListDatasetHealthRequest>(), run.connection.address,
                        records);
  return server.Serve({.secret = *secret,
                       .records = records,
                       .reads = reads,
                       .on_page = [&follower] { follower.NotePage(); },
                       .on_check = [&follower] { follower.Check(); }});
}

}  // namespace

Command UiCommand() {
  return {.names = {"ui"},
          .summary = "Show the fleet's graph and health in a browser, live",
          .request = v1::ListDatasetHealthRequest::descriptor(),
          .arguments = {{"--listen", "",
                         "A loopback address and port; default 127.0.0.1 and a free port"},
                        {"--max-lag", "max_lag",
                         "Data this far behind, and not gaining, is stale; default 30m"}},
          .examples = {"", "--listen 127.0.0.1:0 --controller eu"},
          .action = ServeConsole};
}

}  // namespace ampgw::cli
