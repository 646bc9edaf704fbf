#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sim/world.h"

// What happens to a job, whether a route, a worker or a test asks for it.
namespace ampsim {

// Creates the spec's job, or revives it, as SCHEDULED on `node`.
Job& Schedule(World& world, const JobSpec& spec, const std::string& node, bool held = false);
// The same, in a transaction that began at `time`.
Job& ScheduleAt(World& world, const JobSpec& spec, const std::string& node, absl::Time time,
                bool held = false);

// Sets the status and logs it. `error` becomes the detail of an ERROR or FATAL event.
void Transition(World& world, Job& job, const std::string& status, const JobError& error = {});
// Sets the status with no event.
void TransitionSilently(World& world, Job& job, const std::string& status);

// Does nothing unless the job is SCHEDULED or RUNNING. Not for a composite: see StopDeployment.
void RequestStop(World& world, Job& job);
// Their tables stay, with no writer.
void DeleteJobs(World& world, const std::vector<int64_t>& ids);

// The jobs of a deployed version, oldest first: those that fill its tables or collect its files.
std::vector<Job*> JobsOfDataset(JobTable& jobs, const Reference& by_hash);

// The events that lists show, which is all but the setting `hidden_events`.
std::span<const JobEvent> VisibleEvents(const World& world, const Job& job);

// The tables that the job fills; none for other kinds of job.
std::vector<std::string> TablesOfJob(const World& world, const Job& job);
// Those of them whose active revision in `storage` has the job as its writer, by name. As in Amp,
// the order differs from call to call.
std::vector<std::pair<std::string, const Revision*>> TablesWrittenBy(const World& world,
                                                                     Storage& storage,
                                                                     const Job& job);
// The table's active revision, which is created under the job's dataset if need be.
Revision& ActiveOrNewTable(World& world, const Job& job, const std::string& table);
// Makes the job the writer of that revision.
Revision& ClaimTable(World& world, const Job& job, const std::string& table);
void ClaimTables(World& world, const Job& job);

}  // namespace ampsim
