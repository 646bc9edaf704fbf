// What the files of handlers share. Each gives its RPCs here, and AllMethods joins them.
#pragma once

#include <vector>

#include "server/services/gateway.h"
#include "server/services/method.h"

namespace ampgw::services {

using amp::DatasetRef;
using amp::RevisionRule;
using amp::Upstream;
using call::Role;
using call::Wire;

// The dataset of the call's target, with its revision resolved to a hash that belongs to it.
Task<DatasetRef> Pinned(const Context& context);

// A field of the type Duration. INVALID_ARGUMENT if it is negative.
absl::StatusOr<absl::Duration> DurationIn(const google::protobuf::Message& request,
                                          const std::string& name, absl::Duration if_unset);

std::vector<Method> ConfigMapMethods();
std::vector<Method> DatasetMethods();
std::vector<Method> DeployMethods();
std::vector<Method> FleetMethods();
std::vector<Method> HealthMethods();
std::vector<Method> JobMethods();
std::vector<Method> ManifestMethods();
std::vector<Method> ProgressMethods();
std::vector<Method> ProjectMethods();
std::vector<Method> ProviderMethods();
std::vector<Method> RegisterMethods();
std::vector<Method> TableMethods();
std::vector<Method> WatchMethods();
std::vector<Method> WhoAmIMethods();

}  // namespace ampgw::services
