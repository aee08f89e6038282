#include "reconciler.h"

#include <algorithm>

namespace offergate {
namespace {

constexpr Duration kFirstQuestionPause = 2s;
constexpr Duration kFirstKillPause = 5s;
constexpr Duration kLongestPause = 1min;
// An agent that is slow to return must not keep us from finding orphans elsewhere.
constexpr Duration kImplicitAtLatest = 10s;
constexpr size_t kTasksPerCall = 1000;

}  // namespace

void Reconciler::add(Retries& retries, const TaskRef& task, Duration first_pause) {
  if (retries.try_emplace(task.task_id, Retry{task.agent_id, now_, first_pause}).second) next_due_ = now_;
}

void Reconciler::start_round(const std::vector<TaskRef>& tasks) {
  questions_.clear();
  for (const TaskRef& task : tasks) ask(task);
  round_began_ = now_;
  implicit_owed_ = true;
}

void Reconciler::ask(const TaskRef& task) { add(questions_, task, kFirstQuestionPause); }

void Reconciler::kill(const TaskRef& task) { add(kills_, task, kFirstKillPause); }

void Reconciler::repeat_kills_now() {
  for (auto& [id, retry] : kills_) retry = {retry.agent_id, now_, kFirstKillPause};
  next_due_ = now_;
}

std::vector<TaskRef> Reconciler::take_due(Retries& retries) {
  std::vector<TaskRef> due;
  for (auto& [id, retry] : retries) {
    if (retry.due <= now_) {
      due.push_back({id, retry.agent_id});
      retry.due = now_ + retry.pause;
      retry.pause = std::min(retry.pause * 2, kLongestPause);
    }
    next_due_ = std::min(next_due_, retry.due);
  }
  return due;
}

void Reconciler::speak(std::vector<Call>& calls) {
  if (now_ >= next_due_) {
    next_due_ = Time::max();
    for (TaskRef& task : take_due(kills_)) calls.emplace_back(call::Kill{std::move(task)});
    call::Reconcile batch;
    for (TaskRef& task : take_due(questions_)) {
      batch.tasks.push_back(std::move(task));
      if (batch.tasks.size() == kTasksPerCall) calls.emplace_back(std::exchange(batch, {}));
    }
    if (!batch.tasks.empty()) calls.emplace_back(std::move(batch));
  }
  if (implicit_owed_ && (questions_.empty() || now_ - round_began_ >= kImplicitAtLatest)) {
    implicit_owed_ = false;
    calls.emplace_back(call::Reconcile{});
  }
}

}  // namespace offergate
