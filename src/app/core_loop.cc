#include "core_loop.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>

#include "offergate/base/error.h"

namespace offergate::app {
namespace {

constexpr Duration kTick = 100ms;
constexpr Duration kProbeInterval = 1s;
constexpr Duration kLongestProbePause = 8s;
// A first subscription takes less, so a normal start raises no alarm.
constexpr Duration kTimeToSubscribe = 3s;
// No round takes this long, so the process has been stopped or starved.
constexpr Duration kShortestPause = 1s;
constexpr Duration kLongestFlush = 700ms;
// A successor waits for it, and gets the offers back by subscribing.
constexpr Duration kLongestFlushOfLeader = 100ms;
// Keeps requests moving while the master sends a flood of updates or offers. Each offer counts as one.
constexpr size_t kMostEventsPerBatch = 500;
// Then the master's events, and the other kind of job, get their turn.
constexpr Duration kLongestRunOfJobs = 20ms;
// A write is also charged for the round and the commit that follow it, up to this many times its own time.
constexpr int kMostSequelPerJob = 5;
constexpr Duration kScrubInterval = 1s;
// More takeovers in one term come from a scheduler that is not ours, and a fight would help nobody.
constexpr int kMostTakebacks = 2;

template <typename Clock>
Duration reading_of() {
  return std::chrono::duration_cast<Duration>(Clock::now().time_since_epoch());
}

mesos::LinkSettings only_while(const std::function<bool()>& holds_lease, mesos::LinkSettings link) {
  link.may_act = holds_lease;
  return link;
}

void log_event(const EventRecord& event) {
  const bool is_trouble =
      contains({"worker.failed", "worker.lost", "worker.unreachable", "master.lost", "pool.rollout_halted",
                "application.failed", "application.restarting", "application.rolled_back",
                "application.savepoint_failed", "pool.claim_failed", "teams.overcommitted"},
               event.type);
  const bool is_routine = contains({"worker.pending", "worker.launching", "worker.stopping"}, event.type);
  const auto level = is_trouble   ? spdlog::level::warn
                     : is_routine ? spdlog::level::debug
                                  : spdlog::level::info;
  if (!spdlog::should_log(level)) return;
  const std::string& subject = event.worker.empty() ? event.pool : event.worker;
  // A log is often read by more people than a team's work is.
  const bool shows_message = !event.message.empty() && (event.owner.empty() || !event.may_quote_job());
  spdlog::log(level, "{}",
              printable(fmt::format("{}{}{}{}", event.type, subject.empty() ? "" : " " + subject,
                                    event.actor.empty() ? "" : " by " + event.actor,
                                    shows_message ? ": " + event.message : "")));
}

}  // namespace

CoreLoop::CoreLoop(const SchedulerSettings& settings, Store& store, mesos::Masters masters,
                   mesos::LinkSettings link, std::function<bool()> holds_lease,
                   std::shared_ptr<const Teams> teams)
    : settings_(settings),
      store_(store),
      holds_lease_(std::move(holds_lease)),
      clock_offset_(reading_of<std::chrono::system_clock>() - reading_of<std::chrono::steady_clock>()),
      teams_(std::move(teams)),
      link_(std::move(masters), only_while(holds_lease_, std::move(link)), [this](Event event) {
        const std::lock_guard lock(mutex_);
        events_.push_back(std::move(event));
        wake_.notify_one();
      }) {
  load_core();
  turned_at_ = Clock::now();
  thread_ = std::thread([this] { run(); });
}

Time CoreLoop::now() const { return Time(clock_offset_ + reading_of<std::chrono::steady_clock>()); }

bool CoreLoop::stop_within(Duration limit) {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  return has_ended_.wait_for(limit) == std::future_status::ready;
}

void CoreLoop::stop() {
  stop_within(0s);
  if (thread_.joinable()) thread_.join();
}

// As a read, since it stores nothing and must also work while the disk does not.
void CoreLoop::set_teams(std::shared_ptr<const Teams> teams) {
  read([&](Core& core) { core.set_teams(teams_ = std::move(teams)); }, http::kOperatorParty);
}

bool CoreLoop::leads() const {
  if (!holds_lease_) return true;
  const std::lock_guard lock(mutex_);
  return !stopping_ && !has_ended_term_ && holds_lease_();
}

std::string CoreLoop::store_problem() const {
  const std::lock_guard lock(mutex_);
  return store_problem_;
}

bool CoreLoop::is_storing() const {
  const std::lock_guard lock(mutex_);
  return is_storing_;
}

std::optional<http::Staleness> CoreLoop::staleness() const {
  const mesos::Contact contact = link_.contact();
  const auto age = std::chrono::floor<Duration>(Clock::now() - contact.heard_at);
  if (!store_problem().empty()) return http::Staleness{http::Staleness::Source::kStorage, age};
  if (contact.is_current || (contact.is_new && age < kTimeToSubscribe)) return std::nullopt;
  return http::Staleness{http::Staleness::Source::kMaster, age};
}

CoreLoop::Outcome CoreLoop::submit(JobQueue::Kind kind, Job job, const std::string& party) {
  std::unique_lock lock(mutex_);
  if (stopping_ && holds_lease_) throw http::NotLeading();
  if (stopping_) refuse(Refusal::Kind::kUnavailable, "the gateway is stopping; try again when it is back");
  Ticket ticket{std::move(job), party};
  Outcome done = ticket.done.get_future();
  jobs_.push(kind, std::move(ticket), Clock::now());
  lock.unlock();
  wake_.notify_one();
  return done;
}

std::optional<CoreLoop::Ticket> CoreLoop::next_ticket(JobQueue::Kind kind, Clock::time_point began,
                                                      bool all) {
  const Clock::time_point now = Clock::now();
  if (!all && now - began >= kLongestRunOfJobs) return std::nullopt;
  const std::lock_guard lock(mutex_);
  return jobs_.pop(kind, all ? Clock::time_point::max() : now);
}

void CoreLoop::charge(const std::string& party, Clock::duration used) {
  const std::lock_guard lock(mutex_);
  jobs_.charge(party, used, Clock::now());
}

void CoreLoop::run_job(Ticket& ticket) {
  const Clock::time_point began = Clock::now();
  try {
    ticket.job(*core_);
  } catch (const Refusal&) {
    ticket.failure = std::current_exception();
  }
  charge(ticket.party, ticket.took = Clock::now() - began);
}

void CoreLoop::refuse_waiting_writes(Batch& batch, const std::function<std::exception_ptr()>& failure) {
  while (std::optional<Ticket> ticket = next_ticket(JobQueue::Kind::kWrite, {}, true))
    batch.writes.emplace_back(std::move(*ticket)).failure = failure();
}

void CoreLoop::answer_reads(bool all) {
  // The core of a term that is over may be ahead of the store, or behind it.
  const bool is_readable = !holds_lease_ || (!has_ended_term_ && holds_lease_());
  const Clock::time_point began = Clock::now();
  while (std::optional<Ticket> ticket = next_ticket(JobQueue::Kind::kRead, began, all || !is_readable)) {
    try {
      if (!is_readable) throw http::NotLeading();
      run_job(*ticket);
    } catch (const std::exception&) {
      ticket->failure = std::current_exception();
    }
    ticket->done.set_value(std::exchange(ticket->failure, nullptr));
  }
}

CoreLoop::Batch CoreLoop::next_batch() {
  std::unique_lock lock(mutex_);
  const Clock::time_point tick = Clock::now() + (has_more_ ? 0ms : kTick);
  while (!stopping_ && events_.empty()) {
    const Clock::time_point due = std::min(tick, jobs_.next_due(Clock::now()));
    if (due <= Clock::now()) break;
    wake_.wait_until(lock, due);
  }
  Batch batch{.is_last = stopping_};
  for (size_t weight = 0; !events_.empty() && weight < kMostEventsPerBatch; events_.pop_front()) {
    const auto* offers = std::get_if<event::Offers>(&events_.front());
    weight += offers == nullptr ? 1 : offers->offers.size();
    batch.events.push_back(std::move(events_.front()));
  }
  return batch;
}

void CoreLoop::run() {
  for (bool is_last = false; !is_last;) {
    Batch batch = next_batch();
    is_last = batch.is_last;
    const Clock::time_point began = Clock::now();
    work_through(batch);
    for (Ticket& ticket : batch.writes) ticket.done.set_value(std::exchange(ticket.failure, nullptr));
    answer_reads(is_last);
    if (now() >= next_scrub_ && is_storing()) {
      next_scrub_ = now() + kScrubInterval;
      store_.scrub();
    }
    count_round(Clock::now() - began);
    turned_at_ = Clock::now();
  }
  link_.flush(holds_lease_ ? kLongestFlushOfLeader : kLongestFlush);
  link_.pause();
  ended_.set_value();
}

void CoreLoop::work_through(Batch& batch) {
  has_more_ = false;
  if (holds_lease_ && (has_ended_term_ || !holds_lease_()))
    return refuse_waiting_writes(batch, [] { return std::make_exception_ptr(http::NotLeading()); });
  if (!is_storing()) try_store_again();
  try {
    read_clock();
    if (is_storing()) advance(batch);
  } catch (const std::exception& error) {
    report_bug(error.what());
  }
  if (is_storing()) return;
  const std::string problem = store_problem();
  for (Ticket& ticket : batch.writes)
    ticket.failure = std::make_exception_ptr(Refusal(batch.failure, problem));
  // Those that have not run are in no doubt. A leader whose term has ended leaves them to its successor.
  if (!has_ended_term_ || batch.is_last)
    refuse_waiting_writes(
        batch, [&] { return std::make_exception_ptr(Refusal(Refusal::Kind::kUnavailable, problem)); });
}

// A leader that froze just before its SUBSCRIBE sends that when it wakes. Only the true leader can store
// this, and so subscribe again.
void CoreLoop::take_framework_back() {
  if (holds_lease_ && core_->link().state == LinkState::kSuperseded && takebacks_ < kMostTakebacks) {
    ++takebacks_;
    core_->register_again("");
  }
}

bool CoreLoop::commit(const Changes& changes, Batch& batch) {
  try {
    store_.commit(changes);
    if (holds_lease_) copy_.commit(changes);
    if (!changes.empty()) note_recovery();
    return true;
  } catch (const CommitInDoubt& doubt) {
    batch.failure = Refusal::Kind::kInDoubt;
    fall_back_to_store(fmt::format("the database did not confirm the commit ({})", doubt.what()));
  } catch (const std::exception& error) {
    fall_back_to_store(
        fmt::format("changes cannot be stored: {}; check {}, and the gateway resumes by itself",
                    printable(error.what()), holds_lease_ ? "the database" : "the disk of the data folder"),
        dynamic_cast<const StatementRefused*>(&error) != nullptr);
  }
  return false;
}

void CoreLoop::advance(Batch& batch) {
  for (Event& event : batch.events) {
    if (const auto* subscribed = std::get_if<event::Subscribed>(&event))
      subscription_ = subscribed->subscription;
    if (const auto* lost = std::get_if<event::Disconnected>(&event);
        lost != nullptr && core_->link().state == LinkState::kConnecting) {
      spdlog::warn("{}", printable(lost->cause));
      // Without a master, no commit may come for long.
      note_recovery();
    }
    note_takeover(event);
    core_->handle(std::move(event));
  }
  take_framework_back();
  const Clock::time_point began = Clock::now();
  while (std::optional<Ticket> ticket = next_ticket(JobQueue::Kind::kWrite, began, batch.is_last))
    run_job(batch.writes.emplace_back(std::move(*ticket)));
  if (batch.is_last) core_->release_offers();
  const Clock::time_point jobs_ended = Clock::now();
  Output output = core_->settle();
  if (!commit(output.changes, batch)) return;
  for (const Ticket& ticket : batch.writes)
    charge(ticket.party, std::min(Clock::now() - jobs_ended, kMostSequelPerJob * ticket.took));
  has_more_ = output.has_more;
  if (output.subscribe_as) {
    takeover_.reset();
    link_.subscribe(*output.subscribe_as);
  }
  if (!output.calls.empty()) link_.send(subscription_, std::move(output.calls));
  for (const EventRecord& event : output.changes.events) log_event(event);
}

void CoreLoop::read_clock() {
  const Time before = std::exchange(last_reading_, now());
  core_->set_time(last_reading_);
  if (before != Time() && last_reading_ - before >= kShortestPause) core_->note_pause();
}

void CoreLoop::count_round(std::chrono::steady_clock::duration taken) {
  const double seconds = std::chrono::duration<double>(taken).count();
  const auto& bounds = http::LoopStatistics::kRoundBounds;
  const std::lock_guard lock(mutex_);
  ++statistics_.round_buckets[static_cast<size_t>(std::lower_bound(bounds.begin(), bounds.end(), seconds) -
                                                  bounds.begin())];
  statistics_.round_sum += seconds;
}

http::LoopStatistics CoreLoop::statistics() const {
  const std::lock_guard lock(mutex_);
  return statistics_;
}

void CoreLoop::report_bug(const std::string& cause) {
  {
    const std::lock_guard lock(mutex_);
    ++statistics_.bugs;
  }
  fall_back_to_store(
      fmt::format("the scheduler met a bug of its own: {}; nothing was lost, and it starts again from what "
                  "is stored; please report this",
                  printable(cause)));
}

void CoreLoop::note_fault(const std::string& problem, bool ends_term) {
  if (problem != store_problem()) spdlog::error("{}", problem);
  const std::lock_guard lock(mutex_);
  store_problem_ = problem;
  is_storing_ = false;
  has_ended_term_ = ends_term;
  for (const Event& event : std::exchange(events_, {})) note_takeover(event);
}

void CoreLoop::note_recovery() {
  probe_pause_ = 0s;
  const std::lock_guard lock(mutex_);
  if (!std::exchange(store_problem_, {}).empty()) spdlog::info("changes can be stored again");
}

// The core is ahead of the store. Ending the subscription returns every offer, and the master sends
// whatever was not acknowledged again.
//
// A leader leaves that to the next term, whose epoch keeps a commit in doubt from coming later. But it leads
// on when the database has refused, since that would refuse a successor too.
void CoreLoop::fall_back_to_store(const std::string& problem, bool may_lead_on) {
  link_.pause();
  note_fault(problem, holds_lease_ && !may_lead_on);
  if (has_ended_term_) return;
  probe_pause_ = std::clamp(probe_pause_ * 2, kProbeInterval, kLongestProbePause);
  next_probe_ = now() + probe_pause_;
  rebuild_core(holds_lease_ ? copy_.load() : store_.load());
  core_->note_storage_fault(problem);
}

void CoreLoop::try_store_again() {
  if (now() < next_probe_) return;
  next_probe_ = now() + kProbeInterval;
  try {
    store_.probe();
    // A new core starts every lease afresh, since no owner could renew one meanwhile.
    load_core();
  } catch (const StatementRefused&) {
    return;
  } catch (const std::exception& error) {
    if (holds_lease_) note_fault("changes cannot be stored: " + printable(error.what()), true);
    return;
  }
  const std::lock_guard lock(mutex_);
  is_storing_ = true;
}

void CoreLoop::load_core() {
  StoredState stored = store_.load();
  if (holds_lease_) copy_ = StoredCopy(stored);
  rebuild_core(std::move(stored));
}

void CoreLoop::rebuild_core(StoredState stored) {
  std::random_device random;
  core_ = std::make_unique<Core>(settings_, std::move(stored), uint64_t{random()} << 32U | random(), now());
  if (teams_) core_->set_teams(teams_);
  if (takeover_) core_->handle(*takeover_);
}

void CoreLoop::note_takeover(const Event& event) {
  if (const auto* error = std::get_if<event::Error>(&event); error != nullptr && error->failed_over())
    takeover_ = *error;
}

}  // namespace offergate::app
