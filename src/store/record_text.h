#pragma once

#include "offergate/model/records.h"

// The parts of records that are stored as JSON text. An application's specs are apart from its progress,
// because they are large and seldom change.
namespace offergate {

std::string progress_to_text(const ApplicationRecord& application);
// `application` comes with its specs, and with the history that is stored.
void read_progress(const std::string& text, ApplicationRecord& application);
// Both are without the spec.
std::string version_to_text(const Version& version);
Version version_from_text(const std::string& text);

// No spec, and no claim, is the empty text.
std::string spec_to_text(const std::shared_ptr<const ApplicationSpec>& spec);
std::shared_ptr<const ApplicationSpec> spec_from_text(const std::string& text);
std::string claim_to_text(const Claim& claim);
Claim claim_from_text(const std::string& text);

}  // namespace offergate
