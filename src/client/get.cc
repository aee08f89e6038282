#include <unistd.h>

#include <algorithm>

#include "target.h"
#include "terminal.h"

namespace offergate::client {
namespace {

constexpr size_t kLongestMessage = 120;

// `why` has the whole of it.
std::string brief(std::string_view message) {
  const std::string_view start = cut_to(message.substr(0, message.find('\n')), kLongestMessage);
  return std::string(start) + (start.size() < message.size() ? "..." : "");
}

std::string age_of(const Json& object, const char* key) {
  static const Time kNow = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  const int64_t seconds = std::max<int64_t>(0, (kNow - parse_time(text_of(object, key))) / 1s);
  for (const auto& [length, unit] : {std::pair(86'400, 'd'), {3600, 'h'}, {60, 'm'}}) {
    if (seconds >= int64_t{2} * length) return fmt::format("{}{}", seconds / length, unit);
  }
  return fmt::format("{}s", seconds);
}

std::string memory_of(const Json& scalars) {
  const double mebibytes = scalars.value("mem", 0.0);
  if (mebibytes < 1024) return fmt::format("{:.0f}m", mebibytes);
  return fmt::format("{}g", std::round(mebibytes / 102.4) / 10);
}

Row pool_row(const Json& pool) {
  const Json& status = pool.at("status");
  const Json& scalars = status.at("scalars");
  const std::string end = end_of(pool);
  return {text_of(pool, "id"),
          text_of(status, "owner"),
          end.empty() ? text_of(status, "ready") + "/" + text_of(pool, "count") : end,
          text_of(status, "pending"),
          text_of(status, "outdated"),
          text_of(status, "done"),
          text_of(scalars, "cpus"),
          memory_of(scalars),
          text_of(scalars, "gpus"),
          age_of(status, "created_at"),
          brief(trouble_of(pool))};
}

Row worker_row(const Json& worker) {
  return {text_of(worker, "id"),        text_of(worker, "pool"),
          text_of(worker, "state"),     worker.at("ready") ? "yes" : "no",
          text_of(worker, "hostname"),  text_of(worker.value("wants", worker), "gpus"),
          age_of(worker, "created_at"), brief(text_of(worker, "message"))};
}

std::string state_of(const Json& agent) {
  if (agent.contains("withdrawn")) return text_of(agent, "withdrawn");
  if (agent.contains("drained_since")) return "draining";
  if (agent.at("cordoned")) return "cordoned";
  if (agent.at("draining")) return "maintenance";
  return agent.at("confirmed") ? "open" : "unconfirmed";
}

Row agent_row(const Json& agent) {
  const Json& free = agent.at("free");
  const Json total = agent.value("total", Json::object());
  const auto of_total = [&](const std::string& part, const std::string& whole) {
    return total.empty() ? part : part + "/" + whole;
  };
  return {text_of(agent, "hostname"),
          state_of(agent),
          of_total(text_of(free, "cpus"), text_of(total, "cpus")),
          of_total(memory_of(free), memory_of(total)),
          of_total(text_of(free, "gpus"), text_of(total, "gpus")),
          text_of(agent, "gpu_model"),
          text_of(agent, "agent_id")};
}

Row application_row(const Json& application) {
  const Json& status = application.at("status");
  const Json& checkpoints = status.at("checkpoints");
  return {text_of(application, "id"),
          text_of(status, "owner"),
          phase_of(status),
          text_of(status, "health"),
          text_of(status, "version"),
          text_of(status.value("parallelism", 0) > 0 ? status : application, "parallelism"),
          text_of(status.at("taskmanagers"), "ready"),
          text_of(status, "restarts"),
          checkpoints.contains("last_completed_at") ? age_of(checkpoints, "last_completed_at") : "",
          age_of(status, "created_at"),
          brief(text_of(status, "message"))};
}

Row team_row(const Json& team) {
  return {text_of(team, "name"),          text_of(team, "guaranteed_gpus"), text_of(team, "used_gpus"),
          text_of(team, "borrowed_gpus"), text_of(team, "waiting_gpus"),    text_of(team, "max_gpus"),
          text_of(team, "weight"),        text_of(team, "used_cpus"),       text_of(team, "max_cpus"),
          text_of(team, "used_memory"),   text_of(team, "max_memory")};
}

struct Listing {
  std::string kind;  // Also the list's key in a reply.
  std::string path;
  const char* id_key;
  Row headings;
  Row (*row_of)(const Json&);

  bool is_paged() const { return kind != "teams"; }
};

const std::vector<Listing>& listings() {
  static const std::vector<Listing> all{
      {"pools",
       "/v1/pools",
       "id",
       {"ID", "OWNER", "READY", "PENDING", "OUTDATED", "DONE", "CPUS", "MEMORY", "GPUS", "AGE", "MESSAGE"},
       pool_row},
      {"workers",
       "/v1/workers",
       "id",
       {"ID", "POOL", "STATE", "READY", "HOST", "GPUS", "AGE", "MESSAGE"},
       worker_row},
      {"agents",
       "/v1/offers",
       "hostname",
       {"HOST", "STATE", "FREE-CPUS", "FREE-MEMORY", "FREE-GPUS", "MODEL", "ID"},
       agent_row},
      {"applications",
       "/v1/applications",
       "id",
       {"ID", "OWNER", "PHASE", "HEALTH", "VERSION", "PARALLELISM", "TASKMANAGERS", "RESTARTS", "CHECKPOINT",
        "AGE", "MESSAGE"},
       application_row},
      {"teams",
       "/v1/teams",
       "name",
       {"NAME", "GUARANTEED-GPUS", "USED", "BORROWED", "WAITING", "MAX", "WEIGHT", "CPUS", "MAX-CPUS",
        "MEMORY", "MAX-MEMORY"},
       team_row}};
  return all;
}

const Listing& listing_of(const std::string& kind) {
  for (const Listing& listing : listings()) {
    if (listing.kind == kind || listing.kind == kind + "s") return listing;
  }
  reject("unknown kind {}; {}", quote(kind), suggest(kind, kinds()));
}

void each_of(Gateway& gateway, const Listing& listing, TextMap filters,
             const std::function<void(const Json&)>& take) {
  if (listing.is_paged()) filters["limit"] = kLargestPage;
  gateway.each(listing.path, listing.kind, std::move(filters), take);
}

Json read_one(Gateway& gateway, const Listing& listing, const std::string& id) {
  Json found;
  if (!listing.is_paged()) {
    each_of(gateway, listing, {}, [&](const Json& item) {
      if (item.at(listing.id_key) == id) found = item;
    });
  } else if (std::optional<Reply> reply = gateway.find({.path = path_of(listing.kind, id)})) {
    found = std::move(reply->body);
  }
  if (found.is_null())
    refuse(Refusal::Kind::kNotFound, "{} is not among the {}; offergate get {} lists them", quote(id),
           listing.kind, listing.kind);
  return found;
}

// An item a line, since the tree of a large list takes ten times the memory of its text.
void print_list_as_json(Gateway& gateway, const Listing& listing, const TextMap& filters) {
  std::string items;
  each_of(gateway, listing, filters, [&](const Json& item) {
    items.append(items.empty() ? "\n  " : ",\n  ").append(ascii_json(item, -1));
  });
  write_raw(STDOUT_FILENO,
            fmt::format("{{\"{}\": [{}{}]}}\n", listing.kind, items, items.empty() ? "" : "\n"));
}

std::string hours_of(const Json& hours) { return fmt::format("{:.2f}", hours.get<double>()); }

}  // namespace

std::vector<std::string> kinds() {
  std::vector<std::string> names;
  for (const Listing& listing : listings()) names.push_back(listing.kind);
  return names;
}

int get(const Arguments& arguments) {
  const Listing& listing = listing_of(arguments.kind);
  const TextMap filters{{"pool", arguments.pool}, {"state", arguments.state}};
  if ((!arguments.pool.empty() || !arguments.state.empty()) &&
      (listing.kind != "workers" || !arguments.id.empty()))
    reject("--pool and --state narrow the list of workers; leave them out here");
  Gateway gateway(arguments.access);
  gateway.take_last_known();
  Table table(listing.headings);
  if (!arguments.id.empty()) {
    Json item = read_one(gateway, listing, arguments.id);
    // So that `apply` takes it back.
    if (listing.kind == "applications") item["kind"] = "application";
    if (arguments.wants_json()) print_json(item);
    table.add(listing.row_of(item));
  } else if (arguments.wants_json()) {
    print_list_as_json(gateway, listing, filters);
  } else {
    each_of(gateway, listing, filters, [&](const Json& item) { table.add(listing.row_of(item)); });
  }
  if (!arguments.wants_json()) table.print();
  return 0;
}

int usage(const Arguments& arguments) {
  const Json report = Gateway(arguments.access)
                          .get("/v1/usage", {{"since", arguments.since},
                                             {"until", arguments.until},
                                             {"team", arguments.team},
                                             {"by", arguments.by}});
  if (arguments.wants_json()) {
    print_json(report);
    return 0;
  }
  const auto with_pool = [&](Row row, std::string pool) {
    if (arguments.by == "pool") row.insert(row.begin() + 1, std::move(pool));
    return row;
  };
  Table table(with_pool({"TEAM", "GPU-HOURS", "CPU-HOURS", "GIB-HOURS", "GPU-HOURS-BY-MODEL"}, "POOL"));
  for (const Json& line : report.at("usage")) {
    std::vector<std::string> models;
    for (const auto& model : line.at("gpu_hours_by_model").items())
      models.push_back((model.key().empty() ? "unnamed" : model.key()) + "=" + hours_of(model.value()));
    table.add(
        with_pool({text_of(line, "team"), hours_of(line.at("gpu_hours")), hours_of(line.at("cpu_hours")),
                   hours_of(line.at("memory_gib_hours")), join(models, ",")},
                  text_of(line, "pool")));
  }
  note(fmt::format("From {} to {}", text_of(report, "since"), text_of(report, "until")));
  table.print();
  return 0;
}

std::vector<std::string> ids_to_complete(const Access& access, const std::string& kind) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  std::vector<std::string> ids;
  try {
    const Listing& listing = listing_of(kind);
    Gateway gateway(access, 0s, 4s);
    each_of(gateway, listing, {{"state", listing.kind == "workers" ? "active" : ""}}, [&](const Json& item) {
      const std::string id = text_of(item, listing.id_key);
      if (std::all_of(id.begin(), id.end(), is_plain)) ids.push_back(id);
    });
  } catch (const std::exception&) {
    return {};
  }
  return ids;
}

}  // namespace offergate::client
