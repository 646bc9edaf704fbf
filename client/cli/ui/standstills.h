// Notices a reader that was ok and now stands still while its source moves. The stream says nothing
// of a reading that is like the last, so without this only a routine survey would find it wedged.
#pragma once

#include <map>
#include <set>
#include <string>

#include "absl/time/time.h"
#include "amp/gateway/v1/fleet_service.pb.h"
#include "client/cli/views/format.h"

namespace ampgw::cli::ui {

class Standstills {
 public:
  void NoteSurvey(const v1::ListDatasetHealthResponse& survey);
  // A manifest's tables have moved. True if one of its readers should be judged again.
  bool NoteMove(const std::string& hash, absl::Time now);

 private:
  struct Standstill {
    absl::Time since;
    // Progress is read in turns, so these show that the reader was read too, however slow Amp is.
    int moves_of_source = 0;
    // Of the standstill, at which it is next worth a survey.
    absl::Duration length;
  };

  // The readers that are ok, by the hashes of their sources.
  std::map<std::string, std::set<std::string>> readers_;
  // By the reader's hash, and then the source's.
  std::map<std::string, std::map<std::string, Standstill>> standstills_;
};

}  // namespace ampgw::cli::ui
