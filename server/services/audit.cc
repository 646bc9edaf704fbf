#include "server/services/audit.h"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "google/protobuf/text_format.h"
#include "server/call/error.h"
#include "server/controller/scrub.h"
#include "server/services/call_span.h"
#include "server/telemetry/log.h"

namespace ampgw::services {
namespace {

using google::protobuf::FieldDescriptor;

bool IsOneOf(const FieldDescriptor& field, absl::Span<const absl::string_view> names) {
  return std::find(names.begin(), names.end(), field.name()) != names.end();
}

bool NamesTarget(const FieldDescriptor& field) {
  return IsOneOf(field, {"controller", "dataset", "new_version", "job", "statuses", "id", "hash",
                         "namespace", "name", "table_name", "node_id", "project"});
}

bool IsFlagOrNumber(const FieldDescriptor& field) {
  return !NamesTarget(field) && field.cpp_type() != FieldDescriptor::CPPTYPE_STRING &&
         field.cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE;
}

// The options that are text, and are known to hold no secret.
bool IsTextOption(const FieldDescriptor& field) {
  return IsOneOf(field,
                 {"allow", "dependencies", "fingerprint", "options", "if_match", "kind",
                  "manifest_hash", "path", "provider", "retry_strategy", "verify", "worker_id"});
}

void KeepOnly(bool (*wanted)(const FieldDescriptor&), google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (!wanted(*field)) {
      reflection.ClearField(&message, field);
    } else if (field->name() == "project") {
      // Only its namespace: each of its writes has a line of its own.
      KeepOnly(wanted, *reflection.MutableMessage(&message, field));
    }
  }
}

// Such as `dataset: "acme/eth@1.0.0"`.
std::string FieldsOf(const google::protobuf::Message& request,
                     bool (*wanted)(const FieldDescriptor&)) {
  constexpr int64_t kMaxNameBytes = 200;
  const std::unique_ptr<google::protobuf::Message> kept(request.New());
  kept->CopyFrom(request);
  kept->DiscardUnknownFields();
  KeepOnly(wanted, *kept);
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetTruncateStringFieldLongerThan(kMaxNameBytes);
  std::string text;
  printer.PrintToString(*kept, &text);
  return std::string(
      absl::StripTrailingAsciiWhitespace(absl::string_view(text).substr(0, 5 * kMaxNameBytes)));
}

// Each part is cut by itself, so that no long text can push out a flag that overrode a guard.
std::string AuditedOptions(const google::protobuf::Message& request) {
  const std::string flags = FieldsOf(request, IsFlagOrNumber);
  const std::string texts = controller::ScrubUrls(FieldsOf(request, IsTextOption));
  return absl::StrCat(flags, flags.empty() || texts.empty() ? "" : " ", texts);
}

}  // namespace

void Audit(const Call& call, const google::protobuf::MethodDescriptor& method,
           const google::protobuf::Message& request, absl::string_view controller,
           const HashChange& hashes, const absl::Status& outcome, bool admitted) {
  telemetry::LogAudit(admitted, {{"caller", call.caller().name},
                                 {"method", method.name()},
                                 {"controller", controller},
                                 {"target", FieldsOf(request, NamesTarget)},
                                 {"outcome", absl::StatusCodeToString(outcome.code())},
                                 {"reason", outcome.ok() ? "" : call::InfoOf(outcome).reason},
                                 {"request_id", call.origin->request_id},
                                 {"options", AuditedOptions(request)},
                                 {"hash_before", hashes.before},
                                 {"hash_after", hashes.after},
                                 {"subject", call.origin->subject},
                                 {"trace_id", TraceIdOf(call, call.origin->trace_headers)}});
}

}  // namespace ampgw::services
