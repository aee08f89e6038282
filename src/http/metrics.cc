#include "exchange.h"
#include "offergate/scheduler/insight.h"
#include "routes.h"

// Prometheus's text format.
namespace offergate::http {
namespace {

class MetricsText {
 public:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = fmt::format("offergate_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }

  template <typename Number>
  void sample(Number value, std::string_view label = "", std::string_view label_value = "",
              std::string_view suffix = "") {
    const std::string labels = label.empty() ? "" : fmt::format("{{{}=\"{}\"}}", label, escaped(label_value));
    text_ += fmt::format("{}{}{} {}\n", name_, suffix, labels, value);
  }

  // `more` are further labels, each with a comma before it.
  template <typename Number>
  void sample(const ApplicationFigures& application, Number value, std::string_view more = "") {
    text_ += fmt::format("{}{{application=\"{}\",owner=\"{}\"{}}} {}\n", name_, application.id,
                         escaped(application.owner), more, value);
  }

  template <typename Number>
  void single(std::string_view name, std::string_view type, std::string_view help, Number value) {
    family(name, type, help);
    sample(value);
  }

  void histogram(std::string_view name, std::string_view help, std::span<const double> bounds,
                 std::span<const uint64_t> buckets, double sum) {
    family(name, "histogram", help);
    uint64_t count = 0;
    for (size_t i = 0; i < buckets.size(); ++i)
      sample(count += buckets[i], "le", i < bounds.size() ? fmt::format("{}", bounds[i]) : "+Inf", "_bucket");
    sample(sum, "", "", "_sum");
    sample(count, "", "", "_count");
  }

  const std::string& text() const { return text_; }

 private:
  static std::string escaped(std::string_view value) {
    std::string result;
    for (char c : printable(value)) {
      if (c == '"' || c == '\\') result += '\\';
      result += c;
    }
    return result;
  }

  std::string name_;
  std::string text_;
};

void add_offers(MetricsText& out, const Counters& counters, const ClusterView& cluster,
                const ClusterTotals& totals) {
  out.single("offers_received_total", "counter", "Offers from the master.", counters.offers);
  out.single("revives_total", "counter", "REVIVE calls.", counters.revives);
  out.single("offers_held", "gauge", "Agents whose offers the gateway holds.", totals.held);
  out.single("oldest_held_offer_age_seconds", "gauge", "How long the oldest held offer has been held.",
             totals.held == 0 ? 0 : to_seconds(cluster.now - totals.oldest_held));
  out.family("offers_declined_total", "counter", "Declined offers, by reason.");
  for (const auto& [reason, count] : counters.declines) out.sample(count, "reason", reason);
  out.single("agents", "gauge", "Agents in the offer view.", totals.agents);
  out.single("gpus_stranded", "gauge", "Free GPUs on agents where no waiting or running spec fits.",
             from_milli(totals.stranded_gpus));
  out.family("gpus", "gauge", "GPUs in the offer view, by model.");
  for (const auto& [model, gpus] : totals.gpus_by_model) out.sample(from_milli(gpus.total), "model", model);
  out.family("gpus_free", "gauge", "Free GPUs on agents that take workers, by model.");
  for (const auto& [model, gpus] : totals.gpus_by_model) out.sample(from_milli(gpus.free), "model", model);
}

void add_workers(MetricsText& out, const StatusView& status) {
  const Counters& counters = status.counters;
  out.single("pools", "gauge", "Pools.", status.pools);
  out.single("orphans", "gauge", "Tasks of this framework that the database never knew.", status.orphans);
  out.single("gpus_used", "gauge", "GPUs that this gateway's workers hold.", from_milli(status.gpus_in_use));
  out.single("launches_total", "counter", "Workers launched.", counters.launches);
  size_t state = 0;
  out.family("workers", "gauge", "Workers that have not ended, by state.");
  for (; !is_final(static_cast<WorkerState>(state)); ++state)
    out.sample(status.workers[state], "state", kWorkerStateNames[state]);
  out.family("workers_ended_total", "counter", "Workers that ended, by final state.");
  for (; state < kWorkerStateNames.size(); ++state)
    out.sample(counters.ended[state], "state", kWorkerStateNames[state]);
  out.histogram("launch_latency_seconds", "From a worker's request until it runs.", Counters::kLatencyBounds,
                counters.latency_buckets, counters.latency_sum);
}

void add_each_application(MetricsText& out, const std::vector<ApplicationFigures>& applications) {
  using One = const ApplicationFigures&;
  const auto add = [&](std::string_view name, std::string_view help, int (*value_of)(One)) {
    out.family(fmt::format("application_{}", name), name.ends_with("_total") ? "counter" : "gauge", help);
    for (One one : applications) out.sample(one, value_of(one));
  };
  out.family("application_phase", "gauge", "1, with the application's phase as a label.");
  for (One one : applications)
    out.sample(one, 1, fmt::format(",phase=\"{}\"", kPhaseNames.at(static_cast<size_t>(one.phase))));
  add("up", "1 while its job runs.", [](One one) -> int { return one.is_up; });
  add("degraded", "1 while its health is degraded.", [](One one) -> int { return one.is_degraded; });
  add("rolled_back", "1 from a rollback by the gateway until the next change.",
      [](One one) -> int { return one.was_rolled_back; });
  add("savepoint_failed", "1 while its last savepoint has failed.",
      [](One one) -> int { return one.savepoint_failed; });
  add("restarts_total", "Restarts after a failure, by Flink or the gateway.",
      [](One one) { return one.restarts; });
  add("parallelism", "The largest parallelism that runs.", [](One one) { return one.parallelism; });
  add("checkpoints_completed_total", "Checkpoints of its present run.",
      [](One one) { return one.checkpoints.completed; });
  add("checkpoint_failures", "Checkpoints that have failed in a row.",
      [](One one) { return one.checkpoints.failed_in_a_row; });
  add("checkpoint_overdue", "1 while a checkpoint is overdue.",
      [](One one) -> int { return one.checkpoints.is_overdue; });
  out.family("application_last_checkpoint_timestamp_seconds", "gauge",
             "When its last checkpoint was completed.");
  for (One one : applications) {
    if (one.checkpointed_at != Time()) out.sample(one, one.checkpointed_at.time_since_epoch() / 1s);
  }
}

void add_applications(MetricsText& out, const std::vector<ApplicationFigures>& applications,
                      const Counters& counters) {
  add_each_application(out, applications);
  std::array<int, kPhaseNames.size()> phases{};
  for (const ApplicationFigures& application : applications)
    ++phases.at(static_cast<size_t>(application.phase));
  out.family("applications", "gauge", "Applications, by phase.");
  for (size_t phase = 0; phase < phases.size(); ++phase)
    out.sample(phases[phase], "phase", kPhaseNames[phase]);
  out.family("application_events_total", "counter",
             "Starts, restarts, rollbacks and savepoints, by event type.");
  std::map<std::string, uint64_t> events = counters.application_events;
  // Prometheus sees no increase in the first sample of a series, and these are the ones to alert on.
  for (const char* type : {"failed", "rolled_back", "savepoint_failed", "restarting"})
    events.emplace(fmt::format("application.{}", type), 0);
  for (const auto& [type, count] : events) out.sample(count, "type", type);
}

void add_teams(MetricsText& out, const Allowances& allowances, const Counters& counters) {
  const auto by_team = [&](std::string_view name, std::string_view help, const auto& gpus_of) {
    out.family(name, "gauge", help);
    for (const auto& [owner, team] : *allowances.teams)
      out.sample(from_milli(gpus_of(team, allowances.account_of(owner))), "team", owner);
  };
  by_team("team_gpus_guaranteed", "Each team's guarantee.",
          [](const Team& team, const Account&) { return team.guaranteed_gpus * kUnit; });
  by_team("team_gpus_used", "GPUs that each team's workers hold.",
          [](const Team&, const Account& account) { return account.used; });
  by_team("team_gpus_borrowed", "Those beyond its guarantee.",
          [](const Team& team, const Account& account) { return account.borrowed_by(team); });
  by_team("team_gpus_waiting", "GPUs that its pending workers ask for.",
          [](const Team&, const Account& account) { return account.waiting.gpus; });
  const auto count = [&](std::string_view name, std::string_view help,
                         std::map<std::string, uint64_t> counts) {
    out.family(name, "counter", help);
    for (const auto& [owner, team] : *allowances.teams) counts.emplace(owner, 0);
    for (const auto& [owner, number] : counts) out.sample(number, "team", owner);
  };
  count("team_workers_preempted_total", "Workers that were pre-empted, by their owner.", counters.preempted);
  count("team_claims_failed_total", "Pre-emptions whose room did not come, by the owner that claimed it.",
        counters.failed_claims);
}

void add_core(MetricsText& out, const Exchange& exchange) {
  const Services& services = exchange.services;
  const auto [status, cluster, in_use, applications, drains] = exchange.read([](Core& core) {
    // A scrape keeps capacity current, but is not worth the REVIVE that a look would cost.
    ClusterView view = core.cluster();
    if (view.is_capacity || view.refreshed_at == Time()) core.note_viewer();
    return std::tuple(core.status(), std::move(view), core.blueprints(true), core.application_figures(),
                      core.drains());
  });
  out.single("master_connected", "gauge", "1 while subscribed to a Mesos master.",
             status.link.state == LinkState::kSubscribed ? 1 : 0);
  out.single("subscriptions_total", "counter", "Subscriptions to a master.", status.counters.subscriptions);
  const LoopStatistics loop = services.core.statistics();
  out.histogram("core_round_seconds", "How long the core's thread takes for one batch of inputs.",
                LoopStatistics::kRoundBounds, loop.round_buckets, loop.round_sum);
  out.single("reservations", "gauge", "Reservations in force.", cluster.reservations.size());
  add_offers(out, status.counters, cluster, sum_cluster(cluster, in_use, services.settings.placement));
  out.family("drain_workers", "gauge", "Workers that are left on each drained host.");
  for (const auto& [hostname, workers] : drains) out.sample(workers, "hostname", hostname);
  add_workers(out, status);
  add_applications(out, applications, status.counters);
  add_teams(out, cluster.allowances, status.counters);
}

}  // namespace

net::Response get_metrics(const Exchange& exchange) {
  const Services& services = exchange.services;
  MetricsText out;
  out.family("build_info", "gauge", "Always 1, with the version as a label.");
  out.sample(1, "version", services.version);
  out.single("store_writable", "gauge", "0 while changes cannot be stored.",
             services.core.store_problem().empty() ? 1 : 0);
  out.single("core_bugs_total", "counter", "Internal errors after which the core was built again.",
             services.core.statistics().bugs);
  const bool leads = services.core.leads();
  out.single("leader", "gauge", "1 on the gateway that leads, which alone has the other metrics.",
             leads ? 1 : 0);
  if (leads) add_core(out, exchange);
  return {200, out.text(), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace offergate::http
