#include "usage_report.h"

#include <SQLiteCpp/SQLiteCpp.h>

#include "offergate/base/error.h"
#include "offergate/codec/mesos_json.h"

namespace offergate {
namespace {

constexpr size_t kMostRows = 100'000;
constexpr double kMillisecondsPerHour = 3'600'000;

// One statement reads one snapshot, so a worker that ends meanwhile is in exactly one of the two tables. A
// stint has its GPU model, and a worker that has not ended has its agent.
constexpr const char* kReport = R"sql(
WITH held AS (
  SELECT owner, pool, gpu_model, '' AS agent_id, began, ended, cpus, mem, gpus FROM stints WHERE ended > :since
  UNION ALL
  SELECT owner, pool, '', iif(gpus > 0, agent_id, ''), max(launched_at, owned_since), :until, cpus, mem, gpus FROM workers
  WHERE state IN ('launching', 'running', 'unreachable', 'stopping')
), clipped AS (
  SELECT *, 1.0 * (min(ended, :until) - max(began, :since)) AS length FROM held WHERE :any_owner OR owner = :owner
)
SELECT owner, iif(:by_pool, pool, ''), gpu_model, (SELECT info FROM agents WHERE id = agent_id),
  total(cpus * length), total(mem * length), total(gpus * length)
FROM clipped WHERE length > 0 GROUP BY 1, 2, 3, agent_id
)sql";

}  // namespace

Usage report_usage(const std::filesystem::path& file, const UsageQuery& query) {
  const SQLite::Database database(file.string(), SQLite::OPEN_READONLY, 10'000);
  SQLite::Statement row(database, kReport);
  row.bind(":since", query.since.time_since_epoch().count());
  row.bind(":until", query.until.time_since_epoch().count());
  row.bind(":any_owner", query.owner ? 0 : 1);
  row.bind(":owner", query.owner.value_or(""));
  row.bind(":by_pool", query.by_pool ? 1 : 0);
  Usage usage;
  while (row.executeStep()) {
    UsageKey key{row.getColumn(0).getString(), row.getColumn(1).getString(), row.getColumn(2).getString()};
    if (!row.isColumnNull(3))
      key.gpu_model = read_mesos_agent(parse_json(row.getColumn(3).getString()), "", "")
                          .attribute_text(query.gpu_model_attribute);
    const auto hours = [&](int column) {
      return row.getColumn(column).getDouble() / kUnit / kMillisecondsPerHour;
    };
    usage[key] += {hours(4), hours(5) / 1024, hours(6)};
    if (usage.size() > kMostRows)
      reject("since: the report would have over {} rows; ask for a shorter time, or for one team", kMostRows);
  }
  return usage;
}

}  // namespace offergate
