#pragma once

#include "offergate/net/message.h"

// One function for each route. api.cc has the table.
namespace offergate::http {

struct Exchange;
using Handler = net::Response(const Exchange&);

Handler list_pools, create_pool, get_pool, replace_pool, scale_pool, delete_pool, renew_lease, clear_backoff;
Handler add_worker, list_workers, get_worker, stop_worker, restart_worker, list_orphans, adopt_orphan,
    kill_orphan;
Handler list_applications, create_application, get_application, replace_application, patch_application,
    delete_application, take_savepoint, restart_application, list_versions, roll_back_application;
Handler take_report;
Handler get_own_drain;
Handler get_access;
Handler get_logs;
Handler list_teams, get_usage;
Handler list_offers, get_agent, list_reservations, cordon_agent, uncordon_agent, clear_avoidance;
Handler get_drain, start_drain, end_drain;
Handler plan_pools, resolve_spec, list_container_sizes;
Handler get_status, get_health, get_readiness, list_events, register_framework, tear_down_framework,
    rotate_key;
// What a gateway knows by itself. `problem` says why it has no leader to ask.
net::Response status_without_leader(const Exchange& exchange, const std::string& problem);
Handler get_metrics, list_targets;
Handler get_openapi, get_dashboard, get_web_file, get_worker_file, get_pool_file, get_artifact;
// The leader says whether a pool may have a served file, and each gateway then sends its own copy.
net::Response with_served_file(const Exchange& exchange, net::Response response);

}  // namespace offergate::http
