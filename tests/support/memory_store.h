#pragma once

#include <string>
#include <vector>

#include "offergate/model/stored_copy.h"

namespace offergate {

// Keeps what the SQLite store would, for tests that rebuild a Core many times.
struct MemoryStore : StoredCopy {
  void commit(const Changes& changes) {
    StoredCopy::commit(changes);
    stints.insert(stints.end(), changes.stints.begin(), changes.stints.end());
  }

  // As a shared database does, it takes only the present leader's.
  bool commit_in(int64_t writers_epoch, const Changes& changes) {
    if (writers_epoch == epoch) commit(changes);
    return writers_epoch == epoch;
  }

  bool is_closed(const std::string& hostname) const {
    return contains(cordons, hostname) || drains.contains(hostname);
  }

  std::vector<Stint> stints;
  int64_t epoch = 0;
};

}  // namespace offergate
