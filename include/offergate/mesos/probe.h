#pragma once

#include <optional>
#include <string>
#include <vector>

#include "offergate/mesos/link.h"

namespace offergate::mesos {

// Finds out whether this machine could subscribe, without taking the framework from whoever has it. One
// thread uses it.
class Probe {
 public:
  Probe(Masters masters, LinkSettings settings)
      : masters_(std::move(masters)), settings_(std::move(settings)) {}

  // Whether a leading master answers and takes our credentials. It waits a few seconds for each address.
  bool reaches_master();

 private:
  // `tried` has the addresses that are not worth asking again.
  bool leads_to_master(net::Url master, std::vector<std::string>& tried);

  Masters masters_;
  LinkSettings settings_;
  std::optional<net::Url> last_reached_;
};

}  // namespace offergate::mesos
