#include "server/diagnosis/actions.h"

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"

namespace ampgw::diagnosis {

v1::Action OnJob(v1::ActionKind kind, const v1::Job& job) {
  v1::Action action = OnDataset(kind, job.controller(), "");
  *action.mutable_job() = amp::RefOf(job);
  if (job.has_updated_at()) *action.mutable_job_updated_at() = job.updated_at();
  return action;
}

v1::Action OnDataset(v1::ActionKind kind, const std::string& controller,
                     const std::string& dataset) {
  v1::Action action;
  action.set_kind(kind);
  action.set_controller(controller);
  action.set_dataset(dataset);
  return action;
}

v1::Action OnNetwork(v1::ActionKind kind, const std::string& controller,
                     const std::string& network) {
  v1::Action action = OnDataset(kind, controller, "");
  action.set_network(network);
  return action;
}

v1::Action Restart(const v1::Job& job) { return OnJob(v1::ACTION_KIND_RESTART_JOB, job); }

v1::Action RestartWithNoEnd(const v1::Job& job) {
  v1::Action action = Restart(job);
  action.set_clear_end(true);
  return action;
}

v1::Action Register(const std::string& controller, const amp::DatasetRef& version,
                    const std::string& hash, bool replace) {
  v1::Action action = OnDataset(v1::ACTION_KIND_REGISTER_DATASET, controller, version.ToString());
  action.set_manifest_hash(hash);
  action.set_replace(replace);
  return action;
}

v1::Action OnRevision(v1::ActionKind kind, const v1::Revision& revision,
                      const amp::DatasetRef& pinned) {
  v1::Action action = OnDataset(kind, revision.controller(), pinned.ToString());
  action.set_table_name(revision.metadata().table_name());
  if (kind == v1::ACTION_KIND_CREATE_REVISION) {
    action.set_path(revision.path());
  } else {
    action.set_revision_id(revision.id());
  }
  return action;
}

void AddUndoAction(const v1::Action& action, v1::Impact& impact) {
  *impact.add_undo_actions() = action;
  impact.add_undo_commands(advice::CommandFor(action));
}

std::string HowToRun(const Actions& actions) {
  std::string text;
  for (const v1::Action& action : actions) {
    absl::StrAppend(&text, text.empty() ? " Run: " : "; ", advice::CommandFor(action));
  }
  return text;
}

}  // namespace ampgw::diagnosis
