#include "server/services/handlers.h"

namespace ampgw::services {

std::vector<Method> DiagnoseMethods() { return {}; }

}  // namespace ampgw::services
