#pragma once

// The actions of commands that make one call, or read one list.

#include <memory>

#include "client/cli/command.h"

namespace ampgw::cli {

inline constexpr int kLargestPage = 1000;

// Sends the request, reads every page unless `--limit` asks for one, and warns of unreachable
// controllers and stale answers.
absl::StatusOr<std::unique_ptr<Message>> Fetch(Invocation& run);

// The options for a list that is shown even if it lacks a controller. `RequireComplete` comes last.
amp::gateway::CallOptions ShowingPartial(const Invocation& run);
absl::Status RequireComplete(const Invocation& run, const Message& response);

// One for each controller whose rows a list lacks, or has only stale.
std::vector<std::string> UnreachableWarnings(const Message& response);

// Replaces each `{path}` with that field of the first of `sources` that has it.
std::string FillIn(const std::string& text, const std::vector<const Message*>& sources);

// Fetches, and prints JSON or else what `view` gives.
absl::Status Present(Invocation& run, const std::function<Lines(const Message&)>& view);

template <typename Response>
Action Show(Lines (*view)(const Response&)) {
  return [view](Invocation& run) {
    return Present(run, [&](const Message& r) { return view(dynamic_cast<const Response&>(r)); });
  };
}

// OK on a yes. INVALID_ARGUMENT if there is no terminal to ask on.
absl::Status AskToGoOn(Invocation& run, const std::string& question);

// The whole response, field by field.
Action ShowDetails();
// The response's repeated field `rows`.
Action ShowTable(const std::string& rows, const std::vector<Column>& columns);
// A field that holds a document, and nothing else, so that the output can be saved.
Action ShowDocument(const std::string& path);
// A sentence, filled in from the response and the request.
Action Say(const std::string& sentence);

}  // namespace ampgw::cli
