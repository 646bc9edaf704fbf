#include "client/cli/actions.h"

#include "absl/strings/str_cat.h"
#include "client/cli/impact.h"
#include "client/cli/request_builder.h"
#include "client/lib/messages.h"
#include "google/protobuf/reflection.h"

namespace ampgw::cli {
namespace {

absl::Status Send(Invocation& run, Message& response, const amp::gateway::CallOptions& options) {
  const auto* page_size = FindField(*run.request.GetDescriptor(), "page_size");
  const auto& reflection = *run.request.GetReflection();
  if (page_size == nullptr || reflection.GetInt32(run.request, page_size) != 0) {
    return run.client.CallDynamic(run.request, response, options);
  }
  reflection.SetInt32(&run.request, page_size, kLargestPage);
  return run.client.ListAllDynamic(run.request, response, options);
}

}  // namespace

amp::gateway::CallOptions ShowingPartial(const Invocation& run) {
  amp::gateway::CallOptions options = run.options;
  options.allow_partial = true;
  return options;
}

absl::Status RequireComplete(const Invocation& run, const Message& response) {
  if (amp::gateway::internal::CheckComplete(response, run.options).ok()) return absl::OkStatus();
  // The warnings have given the causes.
  return amp::gateway::WithErrorInfo(
      absl::UnavailableError("not every controller answered: --allow-partial accepts that"),
      {amp::gateway::kIncompleteList, amp::gateway::kClientDomain, {}});
}

std::vector<std::string> UnreachableWarnings(const Message& response) {
  const auto* field = FindField(*response.GetDescriptor(), "unreachable");
  if (field == nullptr) return {};
  std::vector<std::string> warnings;
  for (const auto& each :
       response.GetReflection()->GetRepeatedFieldRef<v1::Unreachable>(response, field)) {
    warnings.push_back(absl::StrCat("the rows of controller \"", each.controller(), "\" are ",
                                    each.served_stale() ? "stale" : "missing", ": ",
                                    each.message().empty() ? each.reason() : each.message()));
  }
  return warnings;
}

absl::StatusOr<std::unique_ptr<Message>> Fetch(Invocation& run) {
  const auto& method = *amp::gateway::FindMethod(*run.request.GetDescriptor());
  auto response = amp::gateway::internal::NewMessage(*method.output_type());
  amp::gateway::CacheInfo cache;
  amp::gateway::CallOptions options = ShowingPartial(run);
  options.cache_info = &cache;
  if (auto status = Send(run, *response, options); !status.ok()) return status;
  for (const std::string& warning : UnreachableWarnings(*response)) run.console.Warn(warning);
  WarnOfResponse(run, *response);
  if (cache.state == amp::gateway::CacheState::kStale) {
    run.console.Warn(absl::StrCat("this answer is stale: a controller is down, and it is from ",
                                  FormatSeconds(absl::ToInt64Seconds(cache.age)), " ago"));
  }
  return response;
}

std::string FillIn(const std::string& text, const std::vector<const Message*>& sources) {
  const size_t open = text.find('{');
  if (open == std::string::npos) return text;
  const size_t close = text.find('}', open);
  std::string value;
  for (const Message* source : sources) {
    if (value.empty()) value = FieldText(*source, text.substr(open + 1, close - open - 1));
  }
  return absl::StrCat(text.substr(0, open), value, FillIn(text.substr(close + 1), sources));
}

absl::Status Present(Invocation& run, const std::function<Lines(const Message&)>& view) {
  if (IsValidateOnly(run.request)) return ShowPreview(run);
  const auto response = Fetch(run);
  if (!response.ok()) return response.status();
  run.console.Print(run.json ? Lines{{ToJson(**response)}} : view(**response));
  if (const std::string token = FieldText(**response, "next_page_token"); !token.empty()) {
    run.console.Note({"There is more: add --page-token=", token});
  }
  return RequireComplete(run, **response);
}

absl::Status AskToGoOn(Invocation& run, const std::string& question) {
  if (!run.console.terminal().interactive) {
    return absl::InvalidArgumentError(question + "? There is no terminal to ask on: add --yes");
  }
  return run.console.Confirm(question) ? absl::OkStatus()
                                       : absl::CancelledError("nothing was changed");
}

Action ShowDetails() {
  return [](Invocation& run) { return Present(run, DetailView); };
}

Action ShowTable(const std::string& rows, const std::vector<Column>& columns) {
  return [=](Invocation& run) {
    return Present(run, [&](const Message& list) { return TableView(list, rows, columns); });
  };
}

Action ShowDocument(const std::string& path) {
  return [=](Invocation& run) {
    return Present(run, [&](const Message& r) { return SplitLines(FieldText(r, path)); });
  };
}

Action Say(const std::string& sentence) {
  return [=](Invocation& run) {
    return Present(run, [&](const Message& response) {
      return Lines{{FillIn(sentence, {&response, &run.request})}};
    });
  };
}

}  // namespace ampgw::cli
