#include "offergate/app/plan_files.h"

#include "offergate/base/error.h"
#include "offergate/http/dry_run.h"
#include "offergate/mesos/wire.h"

namespace offergate::app {

Json plan_files(const std::string& offers_file, const std::string& pools_file, const Settings& settings) {
  const std::string offers_text = read_text_file(offers_file);
  const std::string pools_text = read_text_file(pools_file);
  std::vector<Offer> offers = within(offers_file, [&] { return mesos::decode_offers(offers_text); });
  Admission admission = settings.scheduler.admission;
  // The offers' own roles count.
  admission.roles.clear();
  const std::vector<BlueprintPtr> pools =
      within(pools_file, [&] { return http::read_pools_to_plan(parse_user_json(pools_text), admission); });
  const Time now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  return http::plan_to_json(
      plan_on_offers(std::move(offers), pools, settings.scheduler, now, http::steady_microseconds));
}

}  // namespace offergate::app
