#include "record_text.h"

#include "earlier_progress.h"
#include "offergate/codec/application_json.h"
#include "record_json.h"

namespace offergate {

std::string progress_to_text(const ApplicationRecord& application) {
  return dump_json(record_json::written(application));
}

void read_progress(const std::string& text, ApplicationRecord& application) {
  const Json progress = parse_json(text);
  if (!progress.contains("identity")) return read_earlier_progress(progress, application);
  record_json::read(progress, application);
}

std::string version_to_text(const Version& version) { return dump_json(record_json::written(version)); }

Version version_from_text(const std::string& text) {
  Version version;
  record_json::read(parse_json(text), version);
  return version;
}

std::string claim_to_text(const Claim& claim) {
  return claim == Claim() ? "" : dump_json(record_json::written(claim));
}

Claim claim_from_text(const std::string& text) {
  Claim claim;
  if (!text.empty()) record_json::read(parse_json(text), claim);
  return claim;
}

std::string spec_to_text(const std::shared_ptr<const ApplicationSpec>& spec) {
  return spec ? dump_json(application_to_json(*spec, Secrets::kStored)) : "";
}

std::shared_ptr<const ApplicationSpec> spec_from_text(const std::string& text) {
  if (text.empty()) return nullptr;
  return std::make_shared<const ApplicationSpec>(
      read_application(Field(parse_json(text), "", Field::Source::kStore)));
}

}  // namespace offergate
