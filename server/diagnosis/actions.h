// Advice, as data. A response that has the same as text gets both through AddActions.
#pragma once

#include <string>
#include <vector>

#include "advice/commands.h"
#include "amp/gateway/v1/table_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::diagnosis {

using Actions = std::vector<v1::Action>;

v1::Action OnJob(v1::ActionKind kind, const v1::Job& job);
v1::Action OnDataset(v1::ActionKind kind, const std::string& controller,
                     const std::string& dataset);
v1::Action OnNetwork(v1::ActionKind kind, const std::string& controller,
                     const std::string& network);

v1::Action Restart(const v1::Job& job);
v1::Action RestartWithNoEnd(const v1::Job& job);
v1::Action Register(const std::string& controller, const amp::DatasetRef& version,
                    const std::string& hash, bool replace = false);
// `pinned` has the hash of the revision's manifest.
v1::Action OnRevision(v1::ActionKind kind, const v1::Revision& revision,
                      const amp::DatasetRef& pinned);

// To a message that has `actions` and `commands`.
template <typename Range, typename Message>
void AddActions(const Range& actions, Message& message) {
  for (const v1::Action& action : actions) {
    *message.add_actions() = action;
    message.add_commands(advice::CommandFor(action));
  }
}
void AddUndoAction(const v1::Action& action, v1::Impact& impact);

// For the end of an error's message: ` Run: COMMAND; COMMAND`, or nothing.
std::string HowToRun(const Actions& actions);

}  // namespace ampgw::diagnosis
