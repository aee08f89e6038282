#include "offergate/logs/reader.h"

#include <algorithm>

#include "offergate/base/error.h"

namespace offergate::logs {
namespace {

using Kind = Refusal::Kind;

constexpr size_t kLongestCharacter = 4;

// How many bytes at the end belong to a character that is not complete.
size_t unfinished_bytes(std::string_view text) {
  for (size_t length = 1; length < kLongestCharacter && length <= text.size(); ++length) {
    const auto byte = static_cast<unsigned char>(text[text.size() - length]);
    if (continues_character(static_cast<char>(byte))) continue;
    const size_t needed = byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
    return needed > length ? length : 0;
  }
  return 0;
}

std::optional<Page> read_page(mesos::Sandbox& sandbox, const Query& query, bool may_grow) {
  int64_t begin = query.offset.value_or(0);
  int64_t length = query.bytes;
  if (!query.offset) {
    const auto probe = sandbox.read(query.file, 0, 0);
    if (!probe) return std::nullopt;
    const int64_t end = std::min(query.before.value_or(probe->file_size), probe->file_size);
    length = std::min(length, end);
    begin = end - length;
  }
  const auto piece = sandbox.read(query.file, begin, length);
  if (!piece) return std::nullopt;
  std::string_view text = piece->bytes;
  begin = std::min(begin, piece->file_size);
  if (may_grow || begin + std::ssize(text) < piece->file_size) text.remove_suffix(unfinished_bytes(text));
  for (size_t cut = 1;
       begin > 0 && cut < kLongestCharacter && !text.empty() && continues_character(text.front()); ++cut) {
    text.remove_prefix(1);
    ++begin;
  }
  return Page{std::string(text), begin, begin + std::ssize(text), piece->file_size};
}

}  // namespace

std::vector<Page> Reader::read(const WorkerRecord& worker, const std::string& framework_id,
                               const std::vector<Query>& queries, const std::string& party,
                               Duration patience) {
  if (!worker.agent) return std::vector<Page>(queries.size());
  AgentInfo agent{.id = worker.agent->id,
                  .hostname = worker.agent->hostname,
                  .ip = worker.agent->ip,
                  .port = worker.agent->port};
  if (only_agent_) {
    agent.ip = only_agent_->host;
    agent.port = only_agent_->port;
  }
  if (agent.port == 0) {
    refuse(Kind::kPeerFailed,
           "the master has not given the address of agent {}; try again once GET /v1/offers lists it",
           quote(agent.hostname));
  }
  const std::shared_ptr<void> slot = reads_.take(party);
  const std::shared_ptr<void> slot_on_agent = reads_by_agent_.take(party, agent.id);
  if (!slot || !slot_on_agent) {
    refuse(Kind::kUnavailable, "too many logs are being read, from {} or from all agents; try again",
           printable(agent.hostname));
  }
  mesos::Sandbox sandbox(access_, agent, framework_id, worker.id, patience);
  std::vector<Page> pages;
  for (const Query& query : queries) {
    const std::optional<Page> page = read_page(sandbox, query, !is_final(worker.state));
    pages.push_back(page.value_or(Page{}));
    if (page || worker.state == WorkerState::kLaunching) continue;
    if (!sandbox.exists()) {
      refuse(Kind::kGone,
             "the logs are gone: the agent {} has pruned this worker's sandbox, or never made one",
             quote(agent.hostname));
    }
    if (!query.may_be_absent) {
      refuse(Kind::kNotFound,
             "the sandbox has no file {}; only a TaskManager writes a log, and an agent's --container_logger "
             "may "
             "send output elsewhere",
             query.file);
    }
  }
  return pages;
}

}  // namespace offergate::logs
