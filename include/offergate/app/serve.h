#pragma once

#include "offergate/app/settings.h"
#include "offergate/local/master.h"

// The commands that run until a signal ends them.
namespace offergate::app {

void serve(Settings settings);
void run_local_master(const local::MasterOptions& options);

// Reads every file that the settings name, and refuses what serve() would. Opens no port, and changes no
// database. Returns what the settings would refuse the teams.
std::vector<std::string> check_settings(const Settings& settings);

}  // namespace offergate::app
