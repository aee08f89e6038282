#pragma once

#include "exchange.h"

// Applications, their versions and the effects of commands, as replies show them.
namespace offergate::http {

struct ApplicationPage {
  Page<ApplicationView> applications;
  ClusterView cluster;
  std::string framework_id;
};

// On the core's thread.
ApplicationPage page_of(const Core& core, Page<ApplicationView> applications);

Json applications_to_json(const Exchange& exchange, const ApplicationPage& page, Duration wait_for_output);
Json versions_to_json(const Exchange& exchange, const ApplicationRecord& application);
// "" until Flink listens.
std::string rest_url_of(const ApplicationView& application);
std::string etag_of(const ApplicationView& application);
// What a command would do to the job and the workers, in a sentence.
std::string describe_effect(const ApplicationView& present, const Preview& preview);

}  // namespace offergate::http
