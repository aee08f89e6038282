#include "gateway.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>
#include <utility>

#include "terminal.h"

namespace offergate::client {
namespace {

constexpr const char* kDefaultUrl = "http://127.0.0.1:8470";
// With another address to turn to, a frozen gateway is not worth a long wait.
constexpr Duration kLongestFirstAnswer = 5s;
constexpr Duration kFirstPause = 100ms;
constexpr Duration kLongestPause = 1s;

std::string given_or_variable(const std::string& given, const char* variable) {
  const char* value = std::getenv(variable);
  return given.empty() && value != nullptr ? value : given;
}

// No message shows it.
std::string read_token(const std::string& file) {
  const std::string token(
      trim(file.empty() ? given_or_variable("", "OFFERGATE_TOKEN") : read_text_file(file)));
  if (has_control_characters(token) || token.find(' ') != std::string::npos ||
      (token.empty() && !file.empty()))
    reject("{}: it must hold one token and nothing else", file.empty() ? "OFFERGATE_TOKEN" : file);
  return token;
}

net::Request request_for(const Call& call, const std::string& base_path, const std::string& token) {
  net::Request request{.method = call.method, .path = base_path + call.path, .query = call.query};
  std::erase_if(request.query, [](const auto& parameter) { return parameter.second.empty(); });
  if (!token.empty()) request.headers["Authorization"] = "Bearer " + token;
  if (!call.if_match.empty()) request.headers["If-Match"] = call.if_match;
  if (!call.body.is_null()) {
    request.headers["Content-Type"] = "application/json";
    request.body = dump_json(call.body);
  }
  return request;
}

std::string header_of(const net::Response& response, const char* name) {
  const auto found = response.headers.find(name);
  return found == response.headers.end() ? "" : found->second;
}

// A proxy marks the tags of some replies as weak.
std::string etag_of(const net::Response& response) {
  const std::string tag = header_of(response, "etag");
  return tag.starts_with("W/") ? tag.substr(2) : tag;
}

// Null for anything that is not the API's, such as a proxy's page.
Json body_of(const net::Response& response) {
  if (!response.content_type.starts_with("application/json")) return nullptr;
  try {
    Json body = parse_json(response.body);
    return body.is_object() ? std::move(body) : Json();
  } catch (const Refusal&) {
    return nullptr;
  }
}

std::vector<std::string> errors_of(const Json& body) {
  std::vector<std::string> errors;
  if (!body.contains("errors")) return errors;
  for (const Json& error : body.at("errors")) {
    if (error.is_string()) errors.push_back(error.get<std::string>());
  }
  return errors;
}

[[noreturn]] void throw_refusal(int status, const std::vector<std::string>& errors) {
  const std::string message = join(errors, "; ");
  switch (status) {
    case 400:
    case 413: throw Refusal(errors);
    case 401:
      refuse(Refusal::Kind::kUnauthenticated,
             "the gateway needs a token that it knows; put one in OFFERGATE_TOKEN, or name its file with "
             "--token-file");
    case 403: throw Refusal(Refusal::Kind::kForbidden, message);
    case 404: throw Refusal(Refusal::Kind::kNotFound, message);
    case 409: throw Refusal(Refusal::Kind::kConflict, message);
    case 410: throw Refusal(Refusal::Kind::kGone, message);
    case 412:
      refuse(Refusal::Kind::kOutdated,
             "someone else has just changed it, so it was left alone; look, and try again");
    default: throw Refusal(Refusal::Kind::kPeerFailed, message);
  }
}

bool is_change(const Call& call) { return call.method != "GET" && !call.query.contains("dry_run"); }

// Every other change either has the same effect again, or is refused.
bool is_harmless_twice(const Call& call) {
  return call.method != "POST" || !call.path.starts_with("/v1/applications/");
}

std::string describe_fault(net::Client::Fault fault, const std::string& detail) {
  using enum net::Client::Fault;
  if (fault == kUntrusted)
    return fmt::format("{}; check the host name, and give its authority with --ca-file", detail);
  return fault == kNoReply ? "no reply came" : lower(detail.substr(0, 1)) + detail.substr(1);
}

}  // namespace

Gateway::Gateway(const Access& access, Duration patience, Duration silence)
    : token_(read_token(access.token_file)), patience_(patience) {
  const net::ClientOptions options{.ca_file = given_or_variable(access.ca_file, "OFFERGATE_CA_FILE"),
                                   .silence_timeout = silence};
  if (!options.ca_file.empty() && ::access(options.ca_file.c_str(), R_OK) != 0)
    reject("{}: the file of authorities cannot be read", options.ca_file);
  std::vector<std::string> urls = split(given_or_variable(access.urls, "OFFERGATE_URL"), ',');
  if (urls.empty()) urls = {kDefaultUrl};
  for (std::string& url : urls) {
    url.erase(url.find_last_not_of('/') + 1);
    const net::Url parts =
        within(access.urls.empty() ? "OFFERGATE_URL" : "--url", [&] { return net::parse_url(url); });
    if (parts.path.find_first_of("?# ") != std::string::npos)
      reject("{} is more than the gateway's address; leave out what follows its path", quote(url));
    Address& address = addresses_.emplace_back(
        Address{url, parts.path, std::make_shared<net::Client>(parts.endpoint, options)});
    net::ClientOptions impatient = options;
    impatient.silence_timeout = std::min(silence, kLongestFirstAnswer);
    address.prober =
        urls.size() == 1 ? address.client : std::make_shared<net::Client>(parts.endpoint, impatient);
  }
}

void Gateway::note_age(const net::Response& response) {
  const std::optional<int64_t> seconds = to_integer(header_of(response, "offergate-age"));
  if (!seconds || std::exchange(has_noted_age_, true)) return;
  note(fmt::format("offergate: the gateway {}, so what it says is {} old and may no longer be true",
                   header_of(response, "offergate-stale") == "master" ? "is not hearing from the Mesos master"
                                                                      : "cannot use its database",
                   counted(*seconds, "second")));
}

std::optional<Reply> Gateway::ask(Address& address, const Call& call, Miss& miss) {
  net::Client& client = address.is_verified ? *address.client : *address.prober;
  net::Request request = request_for(call, address.base_path, token_);
  if (wants_fresh_ || is_polling_) request.headers["Cache-Control"] = "no-cache";
  const net::Response response = client.send(request);
  if (address.is_verified) note_age(response);
  const int status = response.status;
  Json body = body_of(response);
  if (status / 100 == 2 && body.is_object()) return Reply{std::move(body), etag_of(response), status};

  const std::vector<std::string> errors = errors_of(body);
  if (!errors.empty() && status != 503) throw_refusal(status, errors);
  bool may_have_arrived = false;
  if (status == 0) {
    miss.cause = describe_fault(client.fault(), response.body);
    may_have_arrived = client.fault() == net::Client::Fault::kNoReply;
  } else if (!errors.empty()) {
    miss.cause = join(errors, "; ");
    miss.is_from_gateway = true;
    if (response.headers.contains("offergate-in-doubt") && is_change(call)) doubt_ = miss.cause;
    if (!doubt_.empty() && !is_harmless_twice(call)) throw std::runtime_error(doubt_);
  } else if (status >= 500) {
    miss.cause = fmt::format("a proxy answered {} in its place", status);
    may_have_arrived = status != 503;
  } else {
    throw std::runtime_error(
        fmt::format("{} answered {}, but not as the gateway does; check the URL with its sub-path, and any "
                    "proxy in front",
                    address.url, status));
  }
  if (may_have_arrived && is_change(call)) {
    throw std::runtime_error(
        fmt::format("{} was sent the change, but {}; see with offergate get or events whether it was made",
                    address.url, miss.cause));
  }
  if (const auto seconds = to_integer(header_of(response, "retry-after")); seconds && status == 503)
    miss.retry_after = std::chrono::seconds(std::clamp<int64_t>(*seconds, 1, 5));
  return std::nullopt;
}

// A read goes first. So no change is sent to a proxy whose gateway is down, and a 404 is never a wrong
// sub-path.
std::optional<Reply> Gateway::verify_and_ask(Address& address, const Call& call, Miss& miss) {
  try {
    if (!address.is_verified && !ask(address, {.path = "/v1/status"}, miss)) return std::nullopt;
  } catch (const Refusal& refusal) {
    if (refusal.kind() != Refusal::Kind::kNotFound) throw;
    throw std::runtime_error(fmt::format("there is no gateway at {}; check the URL's sub-path", address.url));
  }
  address.is_verified = true;
  return ask(address, call, miss);
}

Reply Gateway::send(const Call& call) {
  doubt_.clear();
  try {
    return send_patiently(call);
  } catch (const Refusal&) {
    if (doubt_.empty()) throw;
    // The first try may be what the repeat was refused for.
    throw std::runtime_error(doubt_);
  }
}

Reply Gateway::send_patiently(const Call& call) {
  const Clock::time_point deadline = Clock::now() + patience_;
  for (bool is_first_round = true;; is_first_round = false) {
    std::vector<std::string> causes;
    std::optional<Duration> pause;
    bool is_reached = false;
    for (size_t tried = 0; tried < addresses_.size(); ++tried) {
      Address& address = addresses_[current_];
      Miss miss;
      if (std::optional<Reply> reply = verify_and_ask(address, call, miss)) return std::move(*reply);
      causes.push_back(fmt::format("{} ({})", address.url, miss.cause));
      if (miss.retry_after) pause = miss.retry_after;
      is_reached = is_reached || miss.is_from_gateway;
      address.is_verified = false;
      current_ = (current_ + 1) % addresses_.size();
    }
    // Only now, since another address might have had a leader.
    if (is_reached && takes_last_known_ && std::exchange(wants_fresh_, false)) return send_patiently(call);
    // A gateway that said it was stopping may be on its way back.
    if (!pause && !is_first_round) pause = kLongestPause;
    const std::string message =
        fmt::format("cannot {} the gateway at {}", is_reached ? "now use" : "reach", join(causes, " or "));
    if (!pause || is_polling_ || Clock::now() + *pause > deadline)
      throw Refusal(Refusal::Kind::kUnavailable, message);
    // A person wants to know why nothing happens, and a script's log wants one line.
    if (is_first_round && isatty(STDERR_FILENO) != 0)
      note(fmt::format("offergate: {}; trying again", message));
    std::this_thread::sleep_for(*pause);
  }
}

Json Gateway::get(const std::string& path, const TextMap& query) {
  return send({.path = path, .query = query}).body;
}

std::optional<Reply> Gateway::find(const Call& call) {
  try {
    return send(call);
  } catch (const Refusal& refusal) {
    if (refusal.kind() != Refusal::Kind::kNotFound) throw;
    return std::nullopt;
  }
}

void Gateway::each(const std::string& path, const std::string& key, TextMap query,
                   const std::function<void(const Json&)>& take) {
  // A large list takes as long to go through and to free as to fetch, so the two overlap.
  std::future<void> taken;
  do {
    Json page = get(path, query);
    query["after"] = text_of(page, "next");
    if (taken.valid()) taken.get();
    taken = std::async(std::launch::async, [&take, &key, page = std::move(page)]() mutable {
      const Json items = std::move(page.at(key));
      for (const Json& item : items) take(item);
    });
  } while (!query["after"].empty());
  taken.get();
}

void Gateway::poll(Clock::time_point deadline, const std::function<bool()>& step) {
  is_polling_ = true;
  bool is_away = false;
  for (Duration pause = kFirstPause;; pause = std::min(pause * 5 / 4, kLongestPause)) {
    try {
      if (step()) break;
      is_away = false;
    } catch (const Refusal& refusal) {
      const bool may_pass =
          refusal.kind() == Refusal::Kind::kUnavailable || refusal.kind() == Refusal::Kind::kPeerFailed;
      if (!may_pass || Clock::now() >= deadline) throw;
      if (!std::exchange(is_away, true)) note(fmt::format("offergate: {}; trying again", refusal.what()));
    }
    std::this_thread::sleep_for(pause);
  }
  is_polling_ = false;
}

std::string path_of(std::string_view list, std::string_view id) {
  if (id.find('/') != std::string_view::npos || id.find_first_not_of('.') == std::string_view::npos)
    reject("{} is not an id", quote(id));
  return fmt::format("/v1/{}/{}", list, net::encode_path(id));
}

std::string text_of(const Json& object, const char* key) {
  const auto member = object.find(key);
  if (member == object.end() || member->is_null()) return "";
  return member->is_string() ? member->get<std::string>() : dump_json(*member);
}

std::string ascii_json(const Json& value, int indent) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

void print_json(const Json& value, int indent) { write_raw(STDOUT_FILENO, ascii_json(value, indent) + "\n"); }

}  // namespace offergate::client
