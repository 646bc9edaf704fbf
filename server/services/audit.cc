#include "server/services/audit.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "google/protobuf/text_format.h"
#include "server/call/error.h"
#include "server/telemetry/log.h"

namespace ampgw::services {
namespace {

// The fields of a write request that say what it is aimed at, such as `dataset: "acme/eth@1.0.0"`.
std::string TargetOf(const google::protobuf::Message& request) {
  constexpr int64_t kMaxNameBytes = 200;
  const std::unique_ptr<google::protobuf::Message> target(request.New());
  target->CopyFrom(request);
  target->DiscardUnknownFields();
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  for (int index = 0; index < type.field_count(); ++index) {
    bool names_target = false;
    for (const char* name : {"controller", "dataset", "new_version", "job", "statuses", "id",
                             "hash", "namespace", "name", "table_name"}) {
      names_target = names_target || type.field(index)->name() == name;
    }
    if (!names_target) target->GetReflection()->ClearField(target.get(), type.field(index));
  }
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetTruncateStringFieldLongerThan(kMaxNameBytes);
  std::string text;
  printer.PrintToString(*target, &text);
  return std::string(
      absl::StripTrailingAsciiWhitespace(absl::string_view(text).substr(0, 5 * kMaxNameBytes)));
}

}  // namespace

void Audit(const Call& call, const google::protobuf::MethodDescriptor& method,
           const google::protobuf::Message& request, absl::string_view controller,
           const absl::Status& outcome, bool admitted) {
  telemetry::LogAudit(admitted, {{"caller", call.caller().name},
                                 {"method", method.name()},
                                 {"controller", controller},
                                 {"target", TargetOf(request)},
                                 {"outcome", absl::StatusCodeToString(outcome.code())},
                                 {"reason", outcome.ok() ? "" : call::InfoOf(outcome).reason},
                                 {"request_id", call.origin->request_id}});
}

}  // namespace ampgw::services
