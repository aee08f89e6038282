#pragma once

#include "offergate/model/records.h"

// The parts of records that are stored as JSON text. An application's specs are apart from its progress,
// because they are large and seldom change.
namespace offergate {

std::string progress_to_text(const ApplicationRecord& application);
// Without the specs.
ApplicationRecord progress_from_text(const std::string& text);

// No spec, and no claim, is the empty text.
std::string spec_to_text(const NumberedSpec& numbered);
std::shared_ptr<const ApplicationSpec> spec_from_text(const std::string& text);
std::string claim_to_text(const Claim& claim);
Claim claim_from_text(const std::string& text);

}  // namespace offergate
