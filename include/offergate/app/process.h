#pragma once

#include <functional>
#include <string>

// What concerns the process as a whole: its log and its signals.
namespace offergate::app {

// Runs `work` with spdlog's output going to standard error, as text or as one JSON object a line. No line
// waits for the reader, but the last ones get a moment to be written. Call it after block_signals().
void with_log(const std::string& level, bool as_json, const std::function<void()>& work);

// Call it before any thread starts, so that every thread inherits the mask.
void block_signals();

enum class Signal { kStop, kReload };
// SIGTERM and SIGINT stop, and SIGHUP reloads.
Signal wait_for_signal();
// From any thread, as SIGTERM would.
void ask_to_stop();

// Logs the cause and ends the process with status 1, whatever its threads are doing.
[[noreturn]] void exit_at_once(const std::string& cause);

// Ends the process with status 0 unless it has ended by itself in under two seconds.
void set_exit_deadline();

}  // namespace offergate::app
