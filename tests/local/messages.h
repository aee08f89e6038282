#pragma once

#include <string>
#include <vector>

#include "offergate/codec/json.h"

// Mesos's calls, written without the gateway's encoder so that the two cannot share a fault.
namespace offergate::local {

Json id_json(const std::string& value);
std::string id_in(const Json& object, const char* key);

// Role "flink", with every capability that the gateway declares.
Json framework_info();
Json subscribe_call(const Json& info, const std::vector<std::string>& suppressed_roles = {});
// Lacks the framework's id.
Json call_of(const std::string& type, const Json& body = nullptr);

Json scalar(const std::string& name, double amount);
// Takes 0.1 CPU and 32 MiB.
Json task_for(const Json& offer, const std::string& task_id, const Json& command = {{"value", "true"}});
Json launch_call(const Json& offer, const std::vector<Json>& tasks, double refuse_seconds = 0);
Json decline_call(const Json& offer, double refuse_seconds);
Json kill_call(const std::string& task_id);
Json acknowledge_call(const Json& status);

// Over all of an offer's or a list's entries.
double amount_in(const Json& resources, const std::string& name);

}  // namespace offergate::local
