#include "client/cli/impact.h"

#include "absl/strings/str_cat.h"
#include "client/cli/request_builder.h"
#include "google/protobuf/reflection.h"

namespace ampgw::cli {
namespace {

// Among an invocation's extras, once the effects have been shown.
constexpr char kEffectsShown[] = "effects shown";

// The field of PreviewChangeRequest that takes this request, or null.
const FieldDescriptor* PreviewFieldFor(const Message& request) {
  const auto& preview = *v1::PreviewChangeRequest::descriptor();
  for (int i = 0; i < preview.field_count(); ++i) {
    if (preview.field(i)->message_type() == request.GetDescriptor()) return preview.field(i);
  }
  return nullptr;
}

absl::StatusOr<v1::PreviewChangeResponse> Preview(Invocation& run) {
  v1::PreviewChangeRequest preview;
  v1::PreviewChangeRequest::GetReflection()
      ->MutableMessage(&preview, PreviewFieldFor(run.request))
      ->CopyFrom(run.request);
  auto response = run.client.Call(preview, run.options);
  if (absl::IsUnimplemented(response.status()) &&
      amp::gateway::Reason(response.status()) != "UNSUPPORTED_FEATURE") {
    return absl::UnimplementedError(absl::StrCat(
        "this gateway is too old to say what a change would break: ", response.status().message()));
  }
  return response;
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
  return PreviewFieldFor(request) != nullptr && FieldText(request, "validate_only") == "yes";
}

absl::Status ShowPreview(Invocation& run) {
  const auto response = Preview(run);
  if (!response.ok()) return response.status();
  Lines lines = EffectLines(response->impact(), true);
  if (lines.empty()) lines.push_back({"It would break or strand nothing."});
  if (response->impact().needs_force())
    lines.push_back({"The gateway refuses it without --force."});
  lines.push_back({"Nothing was changed."});
  run.console.Print(run.json ? Lines{{ToJson(*response)}} : lines);
  return absl::OkStatus();
}

absl::Status WarnBeforeAsking(Invocation& run) {
  if (PreviewFieldFor(run.request) == nullptr) return absl::OkStatus();
  const auto response = Preview(run);
  if (!response.ok()) {
    run.console.Warn(absl::StrCat("What this breaks is not known: ", response.status().message()));
    return absl::OkStatus();
  }
  NoteAll(run, EffectLines(response->impact(), true));
  run.extras[kEffectsShown] = "true";
  if (!response->impact().needs_force() || run.extras.contains("--force")) return absl::OkStatus();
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
  field = FindField(*response.GetDescriptor(), "impact");
  if (field == nullptr || field->message_type() != v1::Impact::descriptor()) return;
  const auto& impact = dynamic_cast<const v1::Impact&>(reflection.GetMessage(response, field));
  const Lines effects = EffectLines(impact, false);
  if (!run.extras.contains(kEffectsShown)) NoteAll(run, effects);
  if (effects.empty() || impact.undo_commands().empty()) return;
  run.console.Note({"To take it back:"});
  NoteAll(run, CommandLines(impact.undo_commands()));
}

}  // namespace ampgw::cli
