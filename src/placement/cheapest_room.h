#pragma once

#include <optional>

#include "vacancy.h"

namespace offergate {

// Finds the victims that make room for one more worker on one node at the least harm.
class CheapestRoom {
 public:
  struct Room {
    Harm harm;
    std::vector<size_t> victims;
  };

  // Each search leaves `vacancy` as it found it. After `most_steps` it tries only the likeliest sets.
  CheapestRoom(Vacancy& vacancy, int64_t& steps, int64_t most_steps);

  // No room there costs less. Null when there is surely none.
  std::optional<Harm> least_harm(size_t node);
  // `workers` is how many start, with this one.
  std::optional<Room> find(size_t node, int workers);

 private:
  Milli take_from_spare(const Candidate& tenant);
  void list_useful(size_t node, int workers);
  void search(size_t next, const Harm& harm, int workers);
  std::span<Milli> row(std::vector<Milli>& table, size_t index) const {
    return std::span(table).subspan(index * lack_.size(), lack_.size());
  }

  Vacancy& vacancy_;
  int64_t& steps_;
  const int64_t most_steps_;
  std::vector<std::pair<size_t, Milli>> spare_;  // By team, on the node in question.
  std::vector<size_t> relievers_;                // The candidates that ease a limit, the cheapest first.

  std::vector<Milli> lack_;
  std::vector<const Candidate*> holders_;
  std::vector<size_t> useful_;
  std::vector<Milli> gains_;        // A row for each of those,
  std::vector<Milli> gains_after_;  // and the sum of the rows from it on.
  std::vector<size_t> chosen_;
  std::optional<Room> best_;
  int64_t last_step_ = 0;
};

}  // namespace offergate
