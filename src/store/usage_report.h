#pragma once

#include "database.h"
#include "offergate/model/usage.h"

namespace offergate {

// Refuses a report with too many rows.
Usage report_usage(Database& database, const UsageQuery& query);

}  // namespace offergate
