#pragma once

#include <algorithm>

namespace ampgw::controller {

// Retries add at most a tenth to a controller's load, after a first burst of ten.
class RetryBudget {
 public:
  void RecordRead() { debt_ = std::max(0.0, debt_ - 0.1); }
  bool TrySpend() {
    if (debt_ + 1 > 10) return false;
    debt_ += 1;
    return true;
  }

 private:
  double debt_ = 0;
};

}  // namespace ampgw::controller
