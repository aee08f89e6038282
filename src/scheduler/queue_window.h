#pragma once

#include <functional>

#include "state.h"

namespace offergate {

// The part of a role's queue that one decision takes in. Each team has an equal part of it, in its own order,
// and the teams alternate. So no team's long line hides another's.
struct QueueWindow {
  using Cursors = std::map<uint32_t, Rank>;  // By team.

  std::vector<Work> queue;  // The firm work first.
  std::vector<const Rests*> rests;
  Cursors next;  // Where the lines go on that are longer than their part.
};

struct WindowQuery {
  size_t most = 0;
  // If set, only these teams count, each from its cursor on.
  const QueueWindow::Cursors* from = nullptr;
  std::function<bool(const Waiter&)> select;
  size_t first_team =
      0;  // Of those in the window, by position. Rotate it where the later ones may not be reached.
};

QueueWindow window_of(const State& state, const std::string& role, const WindowQuery& query);

}  // namespace offergate
