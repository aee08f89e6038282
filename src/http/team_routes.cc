#include <cmath>

#include "exchange.h"
#include "routes.h"
#include "viewer.h"

// What each team holds now, and what it has used.
namespace offergate::http {
namespace {

constexpr Duration kDefaultPeriod = 30 * 24h;

Json gpus_to_json(Milli gpus) { return json_number(from_milli(gpus)); }
std::string size_to_text(Milli mib) { return format_size(mib / kUnit * kMiB); }

// A time, or a length of time before now.
Time read_moment(const Exchange& exchange, const char* name, Time now, Time otherwise) {
  const std::string text = exchange.query(name);
  if (text.empty()) return otherwise;
  return within(name, [&] {
    return text.find('-', 1) == std::string::npos ? now - parse_duration(text) : parse_time(text);
  });
}

// Whether the parameter has the second of two values. The first is its default.
bool is_second(const Exchange& exchange, const char* name, const std::vector<std::string>& values) {
  const std::string text = lower(exchange.query(name));
  if (!text.empty() && !contains(values, text))
    reject("{}: unknown value {}; use {}", name, quote(text), join(values, " or "));
  return text == values.at(1);
}

// To a few microseconds.
double rounded(double hours) { return std::round(hours * 1e9) / 1e9; }

// A spreadsheet runs a cell that begins like a formula, even in quotes.
std::string csv_text(const std::string& text) {
  const std::string shown = printable(text);
  const bool is_formula = trim(shown).find_first_of("=+-@") == 0;
  if (!is_formula && shown.find_first_of("\",; ") == std::string::npos) return shown;
  std::string cell = is_formula ? "\"'" : "\"";
  for (char c : shown) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string usage_to_csv(const Usage& usage, bool by_pool) {
  std::string text =
      fmt::format("team,{}gpu_model,gpu_hours,cpu_hours,memory_gib_hours\r\n", by_pool ? "pool," : "");
  for (const auto& [key, hours] : usage) {
    text += fmt::format("{},{}{},{:.9f},{:.9f},{:.9f}\r\n", csv_text(key.owner),
                        by_pool ? csv_text(key.pool) + "," : "", csv_text(key.gpu_model), hours.gpus,
                        hours.cpus, hours.memory_gib);
  }
  return text;
}

// Row by row, which takes far less memory than one tree.
std::string usage_to_json(const Usage& usage, const UsageQuery& query) {
  std::string text = fmt::format(R"({{"since":"{}","until":"{}","usage":[)", format_time(query.since),
                                 format_time(query.until));
  for (auto entry = usage.begin(); entry != usage.end();) {
    const UsageKey& key = entry->first;
    if (entry != usage.begin()) text += ',';
    Json row{{"team", key.owner}, {"gpu_hours_by_model", Json::object()}};
    if (query.by_pool) row["pool"] = key.pool;
    UsageHours sum;
    for (; entry != usage.end() && entry->first.owner == key.owner && entry->first.pool == key.pool;
         ++entry) {
      sum += entry->second;
      if (entry->second.gpus > 0)
        row["gpu_hours_by_model"][entry->first.gpu_model] = rounded(entry->second.gpus);
    }
    row["gpu_hours"] = rounded(sum.gpus);
    row["cpu_hours"] = rounded(sum.cpus);
    row["memory_gib_hours"] = rounded(sum.memory_gib);
    text += dump_json(row);
  }
  return text + "]}";
}

}  // namespace

net::Response list_teams(const Exchange& exchange) {
  // The warning goes by the cluster's capacity, which an idle gateway does not read.
  exchange.offer_view();
  const TeamsView view = exchange.read([](Core& core) { return core.teams(); });
  Json reply{{"teams", Json::array()}, {"warnings", Json::array()}};
  if (!view.warning.empty()) reply["warnings"].push_back(view.warning);
  for (const auto& [name, team] : *view.allowances.teams) {
    const Account account = view.allowances.account_of(name);
    Json& item = reply["teams"].emplace_back(Json{{"name", name},
                                                  {"guaranteed_gpus", team.guaranteed_gpus},
                                                  {"weight", json_number(team.weight)},
                                                  {"used_gpus", gpus_to_json(account.used)},
                                                  {"borrowed_gpus", gpus_to_json(account.borrowed_by(team))},
                                                  {"waiting_gpus", gpus_to_json(account.waiting.gpus)}});
    if (team.max_gpus) item["max_gpus"] = *team.max_gpus;
    item["used_cpus"] = json_number(from_milli(account.launched.cpus));
    item["used_memory"] = size_to_text(account.launched.mem);
    if (team.max_cpus) item["max_cpus"] = json_number(from_milli(*team.max_cpus));
    if (team.max_memory) item["max_memory"] = size_to_text(*team.max_memory);
    if (team.max_priority) item["max_priority"] = *team.max_priority;
    for (const auto& [key, list] :
         {std::pair("roles", &team.roles), {"users", &team.users}, {"host_paths", &team.host_paths}}) {
      if (*list) item[key] = **list;
    }
    if (!team.files.empty()) item["files"] = team.files;
    for (const std::string& root : team.state_roots)
      item["state_roots"].push_back(Viewer(exchange, name).text(root));
  }
  return json_response(reply);
}

net::Response get_usage(const Exchange& exchange) {
  const Services& services = exchange.services;
  if (!services.usage)
    refuse(Refusal::Kind::kConflict, "this gateway keeps no usage; run it with offergate serve");
  const bool is_csv =
      is_second(exchange, "format", {"json", "csv"}) ||
      (exchange.query("format").empty() && exchange.request.header("accept").starts_with("text/csv"));
  const Turns::Turn turn = services.usage_reports.take(exchange.party());
  const Time now = exchange.read([](Core& core) { return core.now(); });
  UsageQuery query{.until = std::min(now, read_moment(exchange, "until", now, now)),
                   .by_pool = is_second(exchange, "by", {"team", "pool"}),
                   .gpu_model_attribute = services.settings.placement.gpu_model_attribute};
  query.since = read_moment(exchange, "since", now, query.until - kDefaultPeriod);
  if (query.since > query.until)
    reject("since: {} is after the report's end, {}; use an earlier time", format_time(query.since),
           format_time(query.until));
  if (!exchange.query("team").empty()) query.owner = exchange.query("team");
  const Usage usage = services.usage(query);
  if (is_csv) return {200, usage_to_csv(usage, query.by_pool), "text/csv; charset=utf-8"};
  return json_text_response(usage_to_json(usage, query));
}

}  // namespace offergate::http
