#pragma once

#include <string>

// What concerns the process as a whole: its log and its signals.
namespace offergate::app {

// Sends spdlog's output to standard error, as text or as one JSON object a line.
void set_up_logging(const std::string& level, bool as_json);

// Call it before any thread starts, so that every thread inherits the mask.
void block_signals();

enum class Signal { kStop, kReload };
// SIGTERM and SIGINT stop, and SIGHUP reloads.
Signal wait_for_signal();
// From any thread, as SIGTERM would.
void ask_to_stop();

// Ends the process with status 0 unless it has ended by itself in under two seconds.
void set_exit_deadline();

}  // namespace offergate::app
