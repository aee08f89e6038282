#include <algorithm>
#include <fstream>

#include "exchange.h"
#include "routes.h"

namespace offergate::http {
namespace {

constexpr int64_t kDefaultBytes = 16 << 10;
constexpr int64_t kMostBytes = 1 << 20;
// A page must have room for any one character, or paging could stand still.
constexpr int64_t kFewestBytesOfPage = 4;
constexpr int64_t kLargestOffset = int64_t{1} << 53;

std::string file_of(const std::string& stream) {
  if (stream == "log") return logs::kTaskManagerLog;
  if (stream != logs::kStdout && stream != logs::kStderr)
    reject("stream: unknown stream {}; use stdout, stderr or, for a TaskManager, log", quote(stream));
  return stream;
}

std::string tail_of(const std::filesystem::path& path, int64_t bytes) {
  // The worker owns its sandbox, and could point a link at one of the gateway's files.
  if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(path))) return "";
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const int64_t length = std::clamp<int64_t>(file.tellg(), 0, bytes);
  std::string text(static_cast<size_t>(length), '\0');
  file.seekg(-length, std::ios::cur).read(text.data(), length);
  return text;
}

net::Response read_from_disk(const Services& services, const std::string& framework_id,
                             const std::string& worker_id, int64_t bytes) {
  if (!services.sandbox)
    refuse(Refusal::Kind::kConflict, "this gateway reads no logs; open the worker's sandbox_url");
  const std::filesystem::path folder = services.sandbox(framework_id, worker_id);
  return json_response(
      {{"stdout", tail_of(folder / "stdout", bytes)}, {"stderr", tail_of(folder / "stderr", bytes)}});
}

}  // namespace

net::Response get_logs(const Exchange& exchange) {
  const int64_t bytes = exchange.query_integer("bytes", 1, kMostBytes).value_or(kDefaultBytes);
  const std::optional<int64_t> offset = exchange.query_integer("offset", 0, kLargestOffset);
  const std::optional<int64_t> before = exchange.query_integer("before", 0, kLargestOffset);
  if (offset && before)
    reject("before: a page is read either on from offset or back from before; remove one");
  const bool is_paged = offset || before || !exchange.query("stream").empty();
  const std::string stream = exchange.query("stream").empty() ? logs::kStdout : exchange.query("stream");
  std::vector<logs::Query> queries{{logs::kStdout, bytes}, {logs::kStderr, bytes}};
  if (is_paged) queries = {{file_of(stream), std::max(bytes, kFewestBytesOfPage), offset, before}};

  const auto [worker, link] = exchange.worker();
  if (exchange.services.logs == nullptr)
    return read_from_disk(exchange.services, link.framework_id, worker.record.id, bytes);
  const std::vector<logs::Page> pages =
      exchange.services.logs->read(worker.record, link.framework_id, queries, exchange.party());
  if (!is_paged) return json_response({{"stdout", pages[0].text}, {"stderr", pages[1].text}});
  const logs::Page& page = pages[0];
  return json_response({{"stream", stream},
                        {"text", page.text},
                        {"offset", page.begin},
                        {"next", page.end},
                        {"size", page.file_size},
                        {"ended", is_final(worker.record.state) && page.end == page.file_size}});
}

}  // namespace offergate::http
