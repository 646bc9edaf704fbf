// Config maps. Their routes are inferred. Each function is UNIMPLEMENTED on a release without them.
// Never cached.
#pragma once

#include <string>
#include <vector>

#include "amp/gateway/v1/config_map_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

// Without their data.
Task<std::vector<v1::ConfigMap>> ListConfigMaps(Upstream upstream, std::string ns);
Task<v1::ConfigMap> GetConfigMap(Upstream upstream, std::string ns, std::string name);
// Writes the namespace, name, kind and data of `map`; if it has an id, only over that generation.
Task<v1::ConfigMap> PutConfigMap(Upstream upstream, v1::ConfigMap map);
Task<void> DeleteConfigMap(Upstream upstream, std::string ns, std::string name);

}  // namespace ampgw::amp
