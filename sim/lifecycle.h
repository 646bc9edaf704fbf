#pragma once

#include <string>
#include <vector>

#include "sim/world.h"

// What happens to a job, whether a route, a worker or a test asks for it.
namespace ampsim {

// Creates the spec's job, or revives it, as SCHEDULED on `node`.
Job& Schedule(World& world, const JobSpec& spec, const std::string& node, bool held = false);

// Sets the status and logs it. `error` becomes the detail of an ERROR or FATAL event.
void Transition(World& world, Job& job, const std::string& status, const JobError& error = {});
// Sets the status with no event.
void TransitionSilently(World& world, Job& job, const std::string& status);

// Does nothing unless the job is SCHEDULED or RUNNING. A composite stops its parts.
void RequestStop(World& world, Job& job);
// Their tables stay, with no writer.
void DeleteJobs(World& world, const std::vector<int64_t>& ids);

// The jobs of a deployed version, oldest first: those that fill its tables or collect its files.
std::vector<Job*> JobsOfDataset(JobTable& jobs, const Reference& by_hash);

// The tables that the job fills; none for other kinds of job.
std::vector<std::string> TablesOfJob(const World& world, const Job& job);
// Makes the job the writer of the table's active revision, which is created if need be.
Revision& ClaimTable(World& world, const Job& job, const std::string& table);
void ClaimTables(World& world, const Job& job);

}  // namespace ampsim
