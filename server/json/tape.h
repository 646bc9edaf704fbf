// The parsed form of a document; private to this module.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace ampgw::json {

enum class Kind : uint8_t { kNull, kFalse, kTrue, kNumber, kString, kArray, kObject };

// Nodes lie in document order; an object's children alternate between key and value. Numbers stay
// text, so that none is rounded on its way through.
struct Tape {
  struct Node {
    Kind kind;
    // A number's or string's place in `texts`. For a container, `end` is the index of the node
    // after its last child.
    uint32_t begin;
    uint32_t end;
  };

  absl::string_view Text(uint32_t index) const {
    return {texts.data() + nodes[index].begin, nodes[index].end - nodes[index].begin};
  }
  // The node after this one and all that it holds.
  uint32_t Skip(uint32_t index) const {
    return nodes[index].kind >= Kind::kArray ? nodes[index].end : index + 1;
  }

  std::vector<Node> nodes;
  std::string texts;
  // The first mistake in reading.
  std::string mistake;
};

struct ParseOptions {
  int max_depth;
  bool refuse_repeated_keys;
};

absl::Status ParseInto(Tape& tape, absl::string_view text, ParseOptions options);

}  // namespace ampgw::json
