#pragma once

#include <string>

#include "sim/world.h"

// The jobs of one deployed manifest, and how a composite job follows its materialize job.
namespace ampsim {

// Each job is null if it was never made, or has been deleted.
struct Deployment {
  // The job that stands for the whole: the composite, where the release makes one.
  Job* Leader(const Features& features) const {
    return composite != nullptr || features.composite_jobs ? composite : materialize;
  }

  Job* composite = nullptr;
  Job* materialize = nullptr;
  Job* gc = nullptr;
};

Deployment FindDeployment(JobTable& jobs, const Reference& by_hash);

// Creates or revives the three jobs at one time, and returns the composite. A part that is
// underway is left as it is.
Job& ScheduleDeployment(World& world, const JobSpec& spec, const std::string& node);
// Asks the parts to stop, and cancels those in ERROR.
void StopDeployment(World& world, const Deployment& deployment);

// Tells the part's composite, if it has one, that the part is about to take `status`.
void NotifyComposite(World& world, const Job& part, const std::string& status);
// One step of the controller's work on an active composite. In manual mode it only follows.
// Returns false if it waits for something other than time.
bool StepComposite(World& world, Job& composite);

}  // namespace ampsim
