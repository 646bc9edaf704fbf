#include "server/watch/hub.h"

#include "server/watch/catalog_feed.h"
#include "server/watch/poller.h"

namespace ampgw::watch {

Call SharedCall(const Call& call) {
  // What it finds must not depend on who came first. Each stream checks its own reader's rights.
  auto caller = std::make_shared<call::Caller>(call.caller());
  caller->role = call::Role::kReader;
  return {.origin = std::make_shared<const call::Origin>(call::Origin{
              .caller = std::move(caller), .amp_tokens = call.origin->amp_tokens, .shared = true})};
}

template <typename Root, typename Key>
std::shared_ptr<Root> Hub::HoldRoot(std::map<Key, std::weak_ptr<Root>>& roots,
                                    const amp::Upstream& upstream, Scope scope) {
  const bool ends_when_denied =
      scope == Scope::kOneJob && upstream.controller->options().forward_token;
  const std::string credential = upstream.controller->CredentialKey(upstream.call);
  const auto make = [&] {
    return std::make_shared<Root>(upstream.With(SharedCall(upstream.call)),
                                  std::make_shared<PollContext>(PollContext{
                                      options_, BudgetOf(upstream), credential, ends_when_denied}));
  };
  if (upstream.controller->retired().cancelled()) {
    // It has ended already, and must not stand in for a successor of the same name.
    std::weak_ptr<Root> unshared;
    return Hold(unshared, make, nullptr);
  }
  return HoldIn(roots, {upstream.name(), credential, ends_when_denied}, make);
}

std::shared_ptr<Poller> Hub::HoldPoller(const amp::Upstream& upstream, Scope scope) {
  return HoldRoot(pollers_, upstream, scope);
}

std::shared_ptr<CatalogFeed> Hub::HoldCatalog(const amp::Upstream& upstream) {
  return HoldRoot(catalogs_, upstream, Scope::kEveryJob);
}

std::shared_ptr<Budget> Hub::BudgetOf(const amp::Upstream& upstream) {
  const auto found = budgets_.find(upstream.name());
  if (found != budgets_.end() && found->second.controller.lock() == upstream.controller) {
    return found->second.budget;
  }
  std::erase_if(budgets_, [](const auto& entry) { return entry.second.controller.expired(); });
  auto budget = std::make_shared<Budget>(upstream.scheduler(), options_);
  if (!upstream.controller->retired().cancelled()) {
    budgets_[upstream.name()] = {upstream.controller, budget};
  }
  return budget;
}

void Hub::NoteDeletion(const amp::Upstream& upstream, const Deletion& deletion) {
  BudgetOf(upstream)->readings.Forget(deletion);
  for (auto at = pollers_.lower_bound({upstream.name(), "", false});
       at != pollers_.end() && std::get<0>(at->first) == upstream.name();) {
    if (const std::shared_ptr<Poller> poller = (at++)->second.lock())
      poller->NoteDeletion(deletion);
  }
}

}  // namespace ampgw::watch
