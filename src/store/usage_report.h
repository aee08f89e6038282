#pragma once

#include <filesystem>

#include "offergate/model/usage.h"

namespace offergate {

// Refuses a report with too many rows.
Usage report_usage(const std::filesystem::path& file, const UsageQuery& query);

}  // namespace offergate
