#include "server/rpc/reflection.h"

#include <algorithm>
#include <utility>

#include "absl/status/status.h"
#include "google/protobuf/descriptor.pb.h"
#include "google/protobuf/text_format.h"
#include "server/rpc/fields.h"

namespace ampgw::rpc {
namespace {

using google::protobuf::FileDescriptor;

enum RequestField { kFileByName = 3, kFileBySymbol = 4, kExtensionNumbers = 6, kListServices = 7 };
enum ResponseField { kOriginal = 2, kFiles = 4, kExtensions = 5, kServices = 6, kError = 7 };

// What a client such as grpcurl needs in order to call health and to print our errors.
constexpr const char* kStandardFiles[] = {
    R"pb(
      name: "grpc/health/v1/health.proto"
      package: "grpc.health.v1"
      syntax: "proto3"
      message_type {
        name: "HealthCheckRequest"
        field { name: "service" number: 1 type: TYPE_STRING }
      }
      message_type {
        name: "HealthCheckResponse"
        field { name: "status" number: 1 type_name: "ServingStatus" }
        enum_type {
          name: "ServingStatus"
          value { name: "UNKNOWN" number: 0 }
          value { name: "SERVING" number: 1 }
          value { name: "NOT_SERVING" number: 2 }
          value { name: "SERVICE_UNKNOWN" number: 3 }
        }
      }
      service {
        name: "Health"
        method { name: "Check" input_type: "HealthCheckRequest" output_type: "HealthCheckResponse" }
        method {
          name: "Watch"
          input_type: "HealthCheckRequest"
          output_type: "HealthCheckResponse"
          server_streaming: true
        }
      })pb",
    R"pb(
      name: "google/rpc/error_details.proto"
      package: "google.rpc"
      syntax: "proto3"
      message_type {
        name: "ErrorInfo"
        field { name: "reason" number: 1 type: TYPE_STRING }
        field { name: "domain" number: 2 type: TYPE_STRING }
        field { name: "metadata" number: 3 label: LABEL_REPEATED type_name: "MetadataEntry" }
        nested_type {
          name: "MetadataEntry"
          options { map_entry: true }
          field { name: "key" number: 1 type: TYPE_STRING }
          field { name: "value" number: 2 type: TYPE_STRING }
        }
      })pb"};

// A FileDescriptorResponse: the file, then all that it imports.
std::string FileWithImports(const FileDescriptor* first) {
  Fields response;
  std::vector<const FileDescriptor*> files = {first};
  for (size_t next = 0; next < files.size(); ++next) {
    const FileDescriptor& file = *files[next];
    google::protobuf::FileDescriptorProto proto;
    file.CopyTo(&proto);
    file.CopyJsonNameTo(&proto);
    response.AddLengthDelimited(1, proto.SerializeAsString());
    for (int i = 0; i < file.dependency_count(); ++i) {
      if (std::count(files.begin(), files.end(), file.dependency(i)) == 0) {
        files.push_back(file.dependency(i));
      }
    }
  }
  return Encoded(response);
}

// A message that has only a string, as its field 1.
std::string NameMessage(const std::string& name) {
  Fields message;
  message.AddLengthDelimited(1, name);
  return Encoded(message);
}

std::string NotFoundResponse() {
  Fields error;
  error.AddVarint(1, static_cast<int>(absl::StatusCode::kNotFound));
  error.AddLengthDelimited(2, "the gateway has no such file, symbol or extension");
  return Encoded(error);
}

}  // namespace

Reflection::Reflection(std::vector<std::string> services)
    : services_(std::move(services)), pool_(google::protobuf::DescriptorPool::generated_pool()) {
  services_.emplace_back("grpc.health.v1.Health");
  for (const char* text : kStandardFiles) {
    google::protobuf::FileDescriptorProto file;
    google::protobuf::TextFormat::ParseFromString(text, &file);
    pool_.BuildFile(file);
  }
}

call::Wire Reflection::Answer(const std::string& request) const {
  Fields response;
  response.AddLengthDelimited(kOriginal, request);
  const FileDescriptor* file = nullptr;
  if (const auto name = StringField(request, kFileByName)) file = pool_.FindFileByName(*name);
  if (const auto symbol = StringField(request, kFileBySymbol)) {
    file = pool_.FindFileContainingSymbol(*symbol);
  }
  const auto extended = StringField(request, kExtensionNumbers);
  if (file != nullptr) {
    response.AddLengthDelimited(kFiles, FileWithImports(file));
  } else if (extended.has_value() && pool_.FindMessageTypeByName(*extended) != nullptr) {
    // The API has no extensions.
    response.AddLengthDelimited(kExtensions, NameMessage(*extended));
  } else if (StringField(request, kListServices).has_value()) {
    Fields list;
    for (const std::string& service : services_) list.AddLengthDelimited(1, NameMessage(service));
    response.AddLengthDelimited(kServices, Encoded(list));
  } else {
    response.AddLengthDelimited(kError, NotFoundResponse());
  }
  return ToWire(response);
}

}  // namespace ampgw::rpc
