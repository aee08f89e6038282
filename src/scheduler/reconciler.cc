#include "reconciler.h"

#include <algorithm>
#include <utility>

namespace offergate {
namespace {

constexpr Duration kFirstQuestionPause = 2s;
constexpr Duration kFirstKillPause = 5s;
constexpr Duration kLongestPause = 1min;
// An agent that is slow to return must not keep us from finding orphans elsewhere.
constexpr Duration kImplicitAtLatest = 10s;
// A large pool's calls are spread over many rounds, so that none takes long.
constexpr Duration kTick = 100ms;
constexpr size_t kKillsPerTick = 250;
constexpr size_t kQuestionsPerTick = 1000;

}  // namespace

bool Retries::add(const TaskRef& task, Time now) {
  if (!tasks_.try_emplace(task.task_id, Retry{task.agent_id, now, first_pause_}).second) return false;
  schedule_.emplace(now, task.task_id);
  return true;
}

void Retries::clear() {
  tasks_.clear();
  schedule_.clear();
}

void Retries::restart(Time now) {
  schedule_.clear();
  for (const auto& [id, retry] : std::exchange(tasks_, {})) add({id, retry.agent_id}, now);
}

std::vector<TaskRef> Retries::take_due(Time now) {
  if (now - tick_began_ >= kTick) {
    tick_began_ = now;
    taken_in_tick_ = 0;
  }
  std::vector<TaskRef> due;
  while (!schedule_.empty() && schedule_.begin()->first <= now && taken_in_tick_ < most_per_tick_) {
    const auto entry = schedule_.extract(schedule_.begin());
    const auto task = tasks_.find(entry.mapped());
    if (task == tasks_.end() || task->second.due != entry.key()) continue;
    Retry& retry = task->second;
    due.push_back({task->first, retry.agent_id});
    ++taken_in_tick_;
    retry.due.reset();
  }
  return due;
}

void Retries::note_sent(const std::string& task_id, Time now) {
  const auto task = tasks_.find(task_id);
  if (task == tasks_.end() || task->second.due) return;
  Retry& retry = task->second;
  retry.due = schedule_.emplace(now + retry.pause, task_id)->first;
  retry.pause = std::min(retry.pause * 2, kLongestPause);
}

Reconciler::Reconciler(const Time& now)
    : now_(now), questions_(kFirstQuestionPause, kQuestionsPerTick), kills_(kFirstKillPause, kKillsPerTick) {}

void Reconciler::start_round(const std::vector<TaskRef>& tasks) {
  questions_.clear();
  for (const TaskRef& task : tasks) ask(task);
  round_began_ = now_;
  implicit_owed_ = true;
}

void Reconciler::add_due_calls(std::vector<Call>& calls) {
  for (TaskRef& task : kills_.take_due(now_)) calls.emplace_back(call::Kill{std::move(task)});
  if (std::vector<TaskRef> tasks = questions_.take_due(now_); !tasks.empty())
    calls.emplace_back(call::Reconcile{std::move(tasks)});
  if (implicit_owed_ && (questions_.empty() || now_ - round_began_ >= kImplicitAtLatest)) {
    implicit_owed_ = false;
    calls.emplace_back(call::Reconcile{});
  }
}

void Reconciler::receive(const event::Sent& sent) {
  for (const TaskRef& task : sent.killed) kills_.note_sent(task.task_id, now_);
  for (const TaskRef& task : sent.asked_about) questions_.note_sent(task.task_id, now_);
}

}  // namespace offergate
