#include "client/cli/impact.h"

#include "absl/strings/str_cat.h"
#include "client/cli/request_builder.h"
#include "client/lib/messages.h"
#include "google/protobuf/reflection.h"

namespace ampgw::cli {
namespace {

// Among an invocation's extras, once the effects have been shown.
constexpr char kEffectsShown[] = "effects shown";

// Of a response that has one.
const v1::Impact& ImpactOf(const Message& response) {
  const auto* field = FindField(*response.GetDescriptor(), "impact");
  return dynamic_cast<const v1::Impact&>(response.GetReflection()->GetMessage(response, field));
}

bool HasImpact(const google::protobuf::Descriptor& response) {
  const auto* field = FindField(response, "impact");
  return field != nullptr && field->message_type() == v1::Impact::descriptor();
}

const google::protobuf::Descriptor& ResponseType(const Message& request) {
  return *amp::gateway::FindMethod(*request.GetDescriptor())->output_type();
}

bool CanPreview(const Message& request) {
  return FindField(*request.GetDescriptor(), "validate_only") != nullptr &&
         HasImpact(ResponseType(request));
}

absl::StatusOr<v1::Impact> Preview(Invocation& run) {
  const auto request = amp::gateway::internal::NewMessage(*run.request.GetDescriptor());
  request->CopyFrom(run.request);
  request->GetReflection()->SetBool(request.get(),
                                    FindField(*request->GetDescriptor(), "validate_only"), true);
  const auto response = amp::gateway::internal::NewMessage(ResponseType(*request));
  if (auto status = run.client.CallDynamic(*request, *response, run.options); !status.ok())
    return status;
  return ImpactOf(*response);
}

// The commands that avoid an effect are of use only before the change.
Lines EffectLines(const v1::Impact& impact, bool with_commands) {
  Lines lines;
  const auto warn = [&lines](const std::string& text) {
    lines.push_back({{"warning: ", Style::kWarning}, text});
  };
  for (const v1::Effect& effect : impact.effects()) {
    warn(effect.message());
    if (with_commands) Append(lines, CommandLines(effect.commands()));
  }
  if (impact.shortened()) warn("There are more effects than fit the response.");
  if (impact.hidden_readers() > 0) {
    warn(absl::StrCat("It breaks ", impact.hidden_readers(),
                      " reader(s) in namespaces that you may not read."));
  }
  if (!impact.unknown().empty()) warn("What this breaks is not known: " + impact.unknown());
  return lines;
}

void NoteAll(Invocation& run, const Lines& lines) {
  for (const Line& line : lines) run.console.Note(line);
}

}  // namespace

bool IsValidateOnly(const Message& request) {
  return CanPreview(request) && FieldText(request, "validate_only") == "yes";
}

absl::Status ShowPreview(Invocation& run) {
  const auto impact = Preview(run);
  if (!impact.ok()) return impact.status();
  Lines lines = EffectLines(*impact, true);
  if (lines.empty()) lines.push_back({"It would break or strand nothing."});
  if (impact->needs_force()) lines.push_back({"The gateway refuses it without --force."});
  lines.push_back({"Nothing was changed."});
  run.console.Print(run.json ? Lines{{absl::StrCat(R"({"impact":)", ToJson(*impact), "}")}}
                             : lines);
  return absl::OkStatus();
}

absl::Status WarnBeforeAsking(Invocation& run) {
  if (!CanPreview(run.request)) return absl::OkStatus();
  const auto impact = Preview(run);
  if (!impact.ok()) {
    run.console.Warn(absl::StrCat("What this breaks is not known: ", impact.status().message()));
    return absl::OkStatus();
  }
  NoteAll(run, EffectLines(*impact, true));
  run.extras[kEffectsShown] = "true";
  if (!impact->needs_force() || run.extras.contains("--force")) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "nothing was changed: the gateway refuses this without --force");
}

void WarnOfResponse(Invocation& run, const Message& response) {
  const auto& reflection = *response.GetReflection();
  const auto* field = FindField(*response.GetDescriptor(), "warnings");
  if (field != nullptr && field->message_type() == v1::Warning::descriptor()) {
    for (const auto& warning : reflection.GetRepeatedFieldRef<v1::Warning>(response, field)) {
      run.console.Warn(warning.message());
      NoteAll(run, CommandLines(warning.commands()));
    }
  }
  if (!HasImpact(*response.GetDescriptor())) return;
  const v1::Impact& impact = ImpactOf(response);
  const Lines effects = EffectLines(impact, false);
  if (!run.extras.contains(kEffectsShown)) NoteAll(run, effects);
  if (effects.empty() || impact.undo_commands().empty()) return;
  run.console.Note({"To take it back:"});
  NoteAll(run, CommandLines(impact.undo_commands()));
}

}  // namespace ampgw::cli
