#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "amp/gateway/v1/dataset_service.pb.h"

namespace amp::gateway::internal {

// What the reader of WatchDatasets has been told, which is how that stream resumes.
class DatasetsPosition {
 public:
  explicit DatasetsPosition(v1::WatchDatasetsRequest request);

  // At first it is the reader's own.
  const v1::WatchDatasetsRequest& request() const { return request_; }
  // Whether `Resume` has put anything into it.
  bool resumed() const { return resumed_; }

  // Gives what the reader is to be told.
  v1::WatchDatasetsResponse Advance(v1::WatchDatasetsResponse response);
  // Makes the request go on from here.
  void Resume();
  // Makes the next response tell the reader to forget what it holds.
  void Forget();

 private:
  struct Controller {
    // By namespace and name.
    std::map<std::pair<std::string, std::string>, v1::DatasetState> datasets;
    bool ever_caught_up = false;
  };

  v1::WatchDatasetsRequest request_;
  bool resumed_ = false;
  std::map<std::string, Controller> controllers_;
  std::set<std::string> forgotten_;
};

}  // namespace amp::gateway::internal
