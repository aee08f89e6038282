#include "offergate/http/forwarder.h"

#include "offergate/base/error.h"
#include "offergate/codec/json.h"
#include "offergate/http/api.h"
#include "offergate/net/secrets.h"

namespace offergate::http {
namespace {

constexpr const char* kCallerHeader = "offergate-caller";
constexpr const char* kNotLeadingHeader = "offergate-not-leading";
constexpr size_t kMostIdleConnections = 32;
// A leader that hands over has answered all that it took, and those replies are on their way.
constexpr Duration kLastReplies = 300ms;

std::string caller_to_text(const Caller& caller) {
  return net::base64(
      dump_json({caller.name, caller.scope, caller.address, caller.teams, caller.is_signed_in}));
}

Caller caller_from_text(const std::string& text) {
  const Json fields = parse_json(net::from_base64(text));
  return {fields.at(0), fields.at(1), fields.at(2), fields.at(3), fields.at(4)};
}

net::Response passed_back(net::Response reply) {
  for (const char* own : {"connection", "keep-alive", "content-length", "content-type", "transfer-encoding",
                          "cache-control", "x-content-type-options"})
    reply.headers.erase(own);
  return reply;
}

}  // namespace

Forwarder::Forwarder(std::string key)
    : key_(std::move(key)), reaper_([this] { break_off_overdue_trips(); }) {}

Forwarder::~Forwarder() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  closing_.notify_all();
  reaper_.join();
}

void Forwarder::note_leader(std::optional<Leader> leader) {
  const std::lock_guard lock(mutex_);
  if (leader == leader_) return;
  leader_ = std::move(leader);
  idle_.clear();
  for (Trip& trip : trips_) trip.given_up_at = trip.given_up_at.value_or(Clock::now() + kLastReplies);
}

void Forwarder::break_off_overdue_trips() {
  std::unique_lock lock(mutex_);
  while (!closing_.wait_for(lock, kLastReplies / 6, [&] { return is_closing_; })) {
    std::vector<std::shared_ptr<net::Client>> overdue;
    for (const Trip& trip : trips_) {
      if (trip.given_up_at && Clock::now() >= *trip.given_up_at) overdue.push_back(trip.client);
    }
    lock.unlock();
    for (const auto& client : overdue) client->interrupt();
    lock.lock();
  }
}

std::optional<std::list<Forwarder::Trip>::iterator> Forwarder::begin_trip() {
  const std::lock_guard lock(mutex_);
  if (!leader_) return std::nullopt;
  if (idle_.empty()) {
    idle_.push_back(std::make_shared<net::Client>(
        net::parse_url(leader_->url).endpoint,
        net::ClientOptions{.connect_timeout = 1s, .pinned_certificate = leader_->certificate}));
  }
  trips_.push_front({*leader_, std::move(idle_.back())});
  idle_.pop_back();
  return trips_.begin();
}

void Forwarder::end_trip(std::list<Trip>::iterator trip, bool is_reusable) {
  const std::lock_guard lock(mutex_);
  if (is_reusable && !trip->given_up_at && idle_.size() < kMostIdleConnections) idle_.push_back(trip->client);
  trips_.erase(trip);
}

std::string Forwarder::signature_of(const net::Request& request, const std::string& caller) const {
  std::string signed_text = "forwarded";
  const auto add = [&](std::string_view part) { (signed_text += fmt::format(" {}:", part.size())) += part; };
  for (const std::string& part : {caller, request.method, request.path, request.body}) add(part);
  for (const auto& [name, value] : request.query) {
    add(name);
    add(value);
  }
  return net::keyed_digest(key_, signed_text);
}

std::optional<net::Response> Forwarder::send(const net::Request& request, const Caller& caller, Kind kind,
                                             std::string& miss) {
  const auto trip = begin_trip();
  if (!trip) {
    miss = "no gateway leads just now";
    return std::nullopt;
  }
  const std::string url = (*trip)->leader.url;
  // Our own server leaves the body out again, and then knows its length.
  net::Request passed{.method = request.method == "HEAD" ? "GET" : request.method,
                      .path = request.path,
                      .body = request.body,
                      .query = request.query};
  const std::string who = caller_to_text(caller);
  passed.headers[kCallerHeader] = who + "." + signature_of(passed, who);
  passed.path = net::encode_path(request.path);
  for (const char* name : {"accept", "authorization", "if-match"}) {
    if (request.headers.contains(name)) passed.headers[name] = request.header(name);
  }
  if (kind != Kind::kAnyRead) passed.headers["cache-control"] = "no-cache";
  net::Response reply = (*trip)->client->send(passed);
  const bool may_have_arrived = reply.status == 0 && (*trip)->client->fault() == net::Client::Fault::kNoReply;
  end_trip(*trip, reply.status != 0);
  if (may_have_arrived && kind == Kind::kChange)
    refuse(Refusal::Kind::kInDoubt, "the leading gateway at {} did not answer", url);
  if (reply.status != 0 && !reply.headers.contains(kNotLeadingHeader)) return passed_back(std::move(reply));
  miss =
      reply.status == 0
          ? fmt::format("the leading gateway cannot be reached at {} ({}); if this lasts, check its peer_url",
                        url, reply.body)
          : fmt::format(
                "the gateway at {} is to lead, but does not yet; if this lasts, check its log and its "
                "peer_url",
                url);
  return std::nullopt;
}

std::optional<Caller> Forwarder::forwarded_caller(const net::Request& request) const {
  if (!request.headers.contains(kCallerHeader)) return std::nullopt;
  const std::vector<std::string> parts = split(request.header(kCallerHeader), '.');
  if (parts.size() != 2 || !net::same_secret(parts[1], signature_of(request, parts[0])))
    refuse(Refusal::Kind::kForbidden,
           "Offergate-Caller: only a gateway on the same database may send this; remove it");
  return caller_from_text(parts[0]);
}

net::Response Forwarder::not_leading() {
  net::Response response = error_response(503, {"this gateway does not lead"});
  response.headers[kNotLeadingHeader] = "1";
  return response;
}

}  // namespace offergate::http
