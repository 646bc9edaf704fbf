#include "server/services/handlers.h"

namespace ampgw::services {

std::vector<Method> CompareMethods() { return {}; }

}  // namespace ampgw::services
