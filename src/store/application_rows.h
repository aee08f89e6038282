#pragma once

#include "offergate/model/application.h"

// An application as text for its two rows: the progress, which changes often, and the specs, which are large.
namespace offergate {

// Without the specs, but with their numbers.
std::string progress_to_text(const ApplicationRecord& application);
ApplicationRecord progress_from_text(const std::string& text);

// Both take "" for none.
std::string spec_to_text(const NumberedSpec& numbered);
std::shared_ptr<const ApplicationSpec> spec_from_text(const std::string& text);

}  // namespace offergate
