#pragma once

// Shows any message through its descriptor, so that a new field needs no code here.

#include <string>
#include <vector>

#include "client/cli/terminal/text.h"
#include "google/protobuf/message.h"

namespace ampgw::cli {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// The field at a path such as `job.id`, on one line. Empty if it is unset or does not exist.
std::string FieldText(const Message& message, const std::string& path);

struct Column {
  std::string title;
  std::string path;
};

// A table with a row for each element of the repeated field `rows`.
Lines TableView(const Message& message, const std::string& rows,
                const std::vector<Column>& columns);

// `rows` under `titles`, aligned, with a dash in each empty cell.
Lines TitledTable(const std::vector<std::string>& titles, const Lines& rows);

// Every field that is set, one a line, with nested messages indented. A response that only wraps
// one message shows that message.
Lines DetailView(const Message& message);

// One line of proto3 JSON, with the fields' names as in the .proto files.
std::string ToJson(const Message& message);

}  // namespace ampgw::cli
