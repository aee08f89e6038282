#pragma once

#include "application_change.h"

// The gateway's part in the line of descent: who may use a folder, and which run began from what.
namespace offergate {

// Another application that writes to that folder or would return to it, as far as the paths' text tells.
const Application* user_of_folder(const State& state, const std::string& state_dir,
                                  const std::string& other_than);

// Grants the folder, unless the names that the JobManager has found there belong to an application that uses
// it.
void follow_claim_of_folder(const State& state, const JobReport& report, ApplicationChange& change);
// Once this is stored, the JobManager may start the job.
void permit_run(const State& state, const JobReport& report, ApplicationChange& change);
// Takes in the run's origin once it has begun, and its newest state.
void follow_lineage(const State& state, const JobReport& report, ApplicationChange& change);

}  // namespace offergate
