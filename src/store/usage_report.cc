#include "usage_report.h"

#include "offergate/base/error.h"
#include "offergate/codec/mesos_json.h"

namespace offergate {
namespace {

constexpr size_t kMostRows = 100'000;
constexpr double kMillisecondsPerHour = 3'600'000;

// One statement reads one snapshot, so a worker that ends meanwhile is in exactly one of the two tables. A
// stint has its GPU model, and a worker that has not ended has its agent. Of the stints that ended over a day
// after the period, only those longer than a day can reach into it, and they have an index of their own.
// Workers come first, since PostgreSQL takes a union's types from its first two parts.
constexpr const char* kReport = R"sql(
WITH asked (since, until, any_owner, one_owner, by_pool) AS (VALUES (?, ?, ?, ?, ?)), held AS (
  SELECT owner, pool, '' AS gpu_model, CASE WHEN gpus > 0 THEN agent_id ELSE '' END AS agent_id,
    CASE WHEN owned_since > launched_at THEN owned_since ELSE launched_at END AS began, until AS ended,
    cpus, mem, gpus
  FROM workers, asked WHERE state IN ('launching', 'running', 'unreachable', 'stopping')
  UNION ALL
  SELECT owner, pool, gpu_model, '', began, ended, cpus, mem, gpus FROM stints
  WHERE ended > (SELECT since FROM asked) AND ended <= (SELECT until + 86400000 FROM asked)
    AND began < (SELECT until FROM asked)
  UNION ALL
  SELECT owner, pool, gpu_model, '', began, ended, cpus, mem, gpus FROM stints
  WHERE ended - began > 86400000 AND ended > (SELECT until + 86400000 FROM asked)
    AND began < (SELECT until FROM asked)
), clipped AS (
  SELECT owner, CASE WHEN by_pool = 1 THEN pool ELSE '' END AS pool, gpu_model, agent_id, cpus, mem, gpus,
    CAST(CASE WHEN ended < until THEN ended ELSE until END - CASE WHEN began > since THEN began ELSE since END
         AS DOUBLE PRECISION) AS length
  FROM held, asked WHERE any_owner = 1 OR owner = one_owner
)
SELECT owner, pool, gpu_model, (SELECT info FROM agents WHERE id = agent_id),
  sum(cpus * length), sum(mem * length), sum(gpus * length)
FROM clipped WHERE length > 0 GROUP BY owner, pool, gpu_model, agent_id
)sql";

}  // namespace

Usage report_usage(Database& database, const UsageQuery& query) {
  const Row arguments{query.since.time_since_epoch().count(), query.until.time_since_epoch().count(),
                      int64_t{query.owner ? 0 : 1}, query.owner.value_or(""), int64_t{query.by_pool ? 1 : 0}};
  Usage usage;
  database.each_row(kReport, arguments, [&](Row& row) {
    const auto text = [&](size_t column) -> const std::string& {
      return std::get<std::string>(row.at(column));
    };
    const auto hours = [&](size_t column) {
      return std::get<double>(row.at(column)) / kUnit / kMillisecondsPerHour;
    };
    UsageKey key{text(0), text(1), text(2)};
    if (!text(3).empty())
      key.gpu_model = read_mesos_agent(parse_json(text(3)), "", "").attribute_text(query.gpu_model_attribute);
    usage[key] += {hours(4), hours(5) / 1024, hours(6)};
    if (usage.size() > kMostRows)
      reject("since: the report would have over {} rows; ask for a shorter time, or for one team", kMostRows);
  });
  return usage;
}

}  // namespace offergate
