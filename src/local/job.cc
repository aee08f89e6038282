#include "job.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace offergate::local {
namespace {

void decode_numbers(const std::string& text, Check& check) {
  const std::vector<std::string> words = split(text, ' ');
  const auto number = [&](size_t place) { return to_integer(words.at(place)).value_or(0); };
  check.kind = static_cast<Check::Kind>(text.front());
  check.port = static_cast<int>(number(1));
  check.delay = Duration(number(2));
  check.interval = Duration(number(3));
  check.timeout = Duration(number(4));
  check.grace = Duration(number(5));
  check.failures = number(6);
}

}  // namespace

// Tagged records rather than JSON, since a path or an inherited variable need not be UTF-8.
std::string encode_job(const Job& job) {
  std::string bytes;
  const auto put = [&](char tag, const std::string& text) { bytes += net::frame_record(tag + text); };
  put('t', job.task_id);
  put('p', job.program);
  put('u', job.user);
  put('s', job.sandbox);
  put('c', job.cache);
  for (const std::string& argument : job.argv) put('a', argument);
  for (const auto& [name, value] : job.environment) put('v', name + "=" + value);
  for (const Download& download : job.downloads) {
    put('d', download.uri);
    put('o', download.output_file);
    if (download.executable) put('X', "");
    if (download.extract) put('E', "");
    if (download.cache) put('C', "");
  }
  const Check& check = job.check;
  put('k', fmt::format("{} {} {} {} {} {} {}", static_cast<char>(check.kind), check.port, check.delay.count(),
                       check.interval.count(), check.timeout.count(), check.grace.count(), check.failures));
  put('P', check.program);
  put('/', check.path);
  for (const std::string& argument : check.argv) put('A', argument);
  return bytes;
}

Job decode_job(std::string_view bytes) {
  Job job;
  net::RecordDecoder().feed(bytes, [&](std::string_view record) {
    const std::string text(record.substr(1));
    switch (record.front()) {
      case 't': job.task_id = text; break;
      case 'p': job.program = text; break;
      case 'u': job.user = text; break;
      case 's': job.sandbox = text; break;
      case 'c': job.cache = text; break;
      case 'a': job.argv.push_back(text); break;
      case 'v': job.environment[text.substr(0, text.find('='))] = text.substr(text.find('=') + 1); break;
      case 'd': job.downloads.push_back({.uri = text, .extract = false}); break;
      case 'o': job.downloads.back().output_file = text; break;
      case 'k': decode_numbers(text, job.check); break;
      case 'P': job.check.program = text; break;
      case '/': job.check.path = text; break;
      case 'A': job.check.argv.push_back(text); break;
      case 'X': job.downloads.back().executable = true; break;
      case 'E': job.downloads.back().extract = true; break;
      case 'C': job.downloads.back().cache = true; break;
    }
  });
  return job;
}

void Channel::send(std::string_view record) {
  const std::string frame = net::frame_record(record);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(static_cast<size_t>(sent));
  }
}

bool Channel::receive(const std::function<void(std::string_view)>& on_record) {
  std::array<char, 16'384> block;
  const ssize_t size = read(socket_.get(), block.data(), block.size());
  if (size <= 0) return size < 0 && errno == EINTR;
  decoder_.feed({block.data(), static_cast<size_t>(size)}, on_record);
  return true;
}

}  // namespace offergate::local
