#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace offergate {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;
using namespace std::chrono_literals;

constexpr int64_t kMiB = int64_t{1} << 20;

// Bytes from what people type: 4g, 4 GB, 4GiB, 4Gi, 1.5g, 1024b, in powers of 1024 and up to 1 PiB.
// A bare number is refused, because it means bytes to Flink and megabytes to Mesos.
int64_t parse_size(std::string_view text);
// The shortest exact spelling, which both parse_size and Flink read.
std::string format_size(int64_t bytes);

// 250ms, 30s, 1.5m, 2h or 7d, up to ten years. A bare number other than 0 is refused.
Duration parse_duration(std::string_view text);
// The shortest exact spelling.
std::string format_duration(Duration duration);

// RFC 3339 in UTC, with milliseconds.
std::string format_time(Time time);
// RFC 3339, or a day such as 2026-03-01, which begins at midnight in UTC.
Time parse_time(std::string_view text);

constexpr double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace offergate
