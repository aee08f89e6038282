#pragma once

#include "offergate/model/versions.h"

// Keeps an application's history of versions.
namespace offergate {

// Makes `spec` the wanted one, as the next version. The oldest versions leave a history that is full.
void add_version(Versions& versions, std::shared_ptr<const ApplicationSpec> spec, const std::string& actor,
                 Time now);
// Makes a kept version the wanted one. `spec` may differ from that version's outside ApplicationVersion.
void want_version(Versions& versions, int number, std::shared_ptr<const ApplicationSpec> spec);
void set_outcome(Versions& versions, int number, VersionOutcome outcome, const std::string& message = "");

// The last good version before the wanted one. Null for none.
const Version* last_good_version(const Versions& versions);
// The names of the operators that keep state in `version`, and that `other` lacks. None where that is
// unknown.
std::vector<std::string> stateful_operators_beyond(const Version& version, const Version& other);

int64_t bytes_of(const Versions& versions);

}  // namespace offergate
