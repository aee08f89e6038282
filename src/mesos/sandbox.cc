#include "offergate/mesos/sandbox.h"

#include "offergate/base/error.h"
#include "offergate/codec/mesos_json.h"
#include "offergate/net/secrets.h"
#include "post.h"

namespace offergate::mesos {
namespace {

// What Mesos gives at most in one read, where a page has 4 KiB.
constexpr int64_t kLongestRead = 64 << 10;
constexpr size_t kLongestReply = size_t{128} << 10;

// A certificate names the host, which need not resolve here.
net::Endpoint endpoint_of(const AgentInfo& agent, bool tls) {
  return {tls || agent.ip.empty() ? agent.hostname : agent.ip, agent.port, tls};
}

}  // namespace

Sandbox::Sandbox(const AgentAccess& access, const AgentInfo& agent, const std::string& framework_id,
                 const std::string& task_id, Duration patience)
    : access_(access),
      agent_name_(
          fmt::format("{} ({})", printable(agent.hostname), printable(endpoint_of(agent, access.tls).url()))),
      // A command's executor has the id of its task.
      folder_(fmt::format("/frameworks/{}/executors/{}/runs/latest", framework_id, task_id)),
      deadline_(std::chrono::steady_clock::now() + patience),
      client_(endpoint_of(agent, access.tls), {.ca_file = access.credentials.ca_file,
                                               .connect_timeout = std::min<Duration>(patience, 3s),
                                               .silence_timeout = patience,
                                               .total_timeout = patience,
                                               .certificate_file = access.credentials.certificate_file,
                                               .key_file = access.credentials.key_file,
                                               .ip = agent.ip}) {}

void Sandbox::fail(std::string_view cause) const {
  refuse(Refusal::Kind::kPeerFailed, "the agent {} {}", agent_name_, cause);
}

net::Response Sandbox::send(const std::string& body) {
  if (std::chrono::steady_clock::now() > deadline_) fail("answers too slowly; ask for fewer bytes");
  std::string received;
  net::Response reply = client_.stream(
      post("/api/v1", body, authorization_), [](const net::Response&) {},
      [&](std::string_view bytes) { return received.append(bytes).size() <= kLongestReply; });
  if (received.size() > kLongestReply) fail("sent more than was asked for");
  if (reply.status == 200) reply.body = std::move(received);
  return reply;
}

net::Response Sandbox::ask(const std::string& file, int64_t offset, int64_t length) {
  const std::string body =
      dump_json({{"type", "READ_FILE"},
                 {"read_file", {{"path", folder_ + file}, {"offset", offset}, {"length", length}}}});
  net::Response reply = send(body);
  if (reply.status == 401 && authorization_.empty()) {
    try {
      authorization_ = access_.credentials.authorization();
    } catch (const Refusal& refusal) {
      fail(fmt::format("wants credentials, but {}", refusal.what()));
    }
    if (!authorization_.empty()) reply = send(body);
  }
  if (reply.status == 0) {
    fail(fmt::format(
        "cannot be reached: {}; check that it is up, that the gateway has a route to it, and mesos.agent_tls",
        reply.body));
  }
  if (reply.status == 401)
    fail("wants other credentials; set mesos.agent_principal and mesos.agent_secret_file");
  if (reply.status == 403)
    fail("forbids the read; its ACLs must give the gateway's principal access_sandboxes");
  return reply;
}

// The agent answers 404 once it has pruned the folder itself, and 500 when something else has removed it.
bool Sandbox::exists() {
  const int status = ask("", 0, 0).status;
  return status != 404 && status != 500;
}

std::optional<Sandbox::Piece> Sandbox::read(const std::string& file, int64_t offset, int64_t length) {
  Piece piece;
  do {
    const int64_t wanted = std::min(length - std::ssize(piece.bytes), kLongestRead);
    const net::Response reply = ask("/" + file, offset + std::ssize(piece.bytes), wanted);
    if (reply.status == 404) return std::nullopt;
    if (reply.status != 200) fail(fmt::format("answered {}: {}", reply.status, quote(trim(reply.body))));
    try {
      const Json result = parse_json(reply.body).at("read_file");
      const std::string bytes = net::from_base64(result.value("data", ""));
      piece.file_size = std::max<int64_t>(0, read_mesos_integer(result.at("size")));
      if (bytes.empty()) break;
      piece.bytes.append(bytes, 0, static_cast<size_t>(wanted));
    } catch (const std::exception&) {
      fail("gave an answer that is not Mesos's");
    }
  } while (std::ssize(piece.bytes) < length && offset + std::ssize(piece.bytes) < piece.file_size);
  return piece;
}

}  // namespace offergate::mesos
