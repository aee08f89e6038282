#pragma once

#include <map>
#include <string>
#include <vector>

#include "offergate/codec/json.h"

namespace offergate::client {

// A pool or an application from a file, as the API takes it.
struct Spec {
  bool is_application = false;
  std::string id;
  Json body;
  std::string file;
  int line = 0;
  std::map<std::string, int, std::less<>> lines;  // By a field's path, as the gateway's messages spell it.

  // "FILE:LINE: message", with the line of the field that the message begins with.
  std::string locate(std::string_view message) const;
};

// "-" is standard input. Refuses with the faults of all files.
std::vector<Spec> read_specs(const std::vector<std::string>& files);

}  // namespace offergate::client
