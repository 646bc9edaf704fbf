#pragma once

#include <map>
#include <string>

namespace ampsim {

struct ReplayResult {
  int exchanges_matched = 0;
  std::map<int, std::string> differences;  // By line of the recording.
};

// Replays a recording, against a bare simulator of `api`, with every step but the query server's.
//
// Each reply must have the recorded status, content type and JSON value, except for times, sizes,
// generated names and the wording of messages, which need only have the same type. Event ids may
// differ as long as they correspond one to one.
ReplayResult Replay(const std::string& recording_path, const std::string& api);

}  // namespace ampsim
