#include "offergate/base/error.h"
#include "offergate/codec/mesos_json.h"
#include "offergate/mesos/wire.h"
#include "require.h"

namespace offergate {
namespace {

// Launches on the whole offer and stores its agent, as the gateway might.
void use(const Offer& offer) {
  const Request all{offer.resources->scalars(),
                    std::vector<int>(std::min<int64_t>(offer.resources->ports().count(), 3))};
  const Request* const requests[] = {&all};
  const Resources pieces = offer.resources->cut(requests).at(0).pieces;
  const Aggregate sent(ResourceReader().read(parse_json(dump_json(resources_to_json(pieces)))));
  require(sent.scalars() == all.scalars && sent.ports().count() == std::ssize(all.ports),
          "a launch carries its request");
  const AgentInfo stored = read_mesos_agent(parse_json(dump_json(mesos_agent_to_json(*offer.agent))),
                                            offer.agent->id, offer.agent->ip);
  require(stored == *offer.agent, "a stored agent reads back equal");
}

// Nothing when the text is refused. Any other exception is a finding.
template <typename Decode>
auto unless_refused(const Decode& decode) -> decltype(decode()) {
  try {
    return decode();
  } catch (const Refusal&) {
    return {};
  }
}

void fuzz(std::string_view text) {
  const Event event = unless_refused([&] { return mesos::decode_event(text); });
  if (const auto* offers = std::get_if<event::Offers>(&event)) {
    for (const Offer& offer : offers->offers) use(offer);
  }
  if (text.find("get_agents") == std::string_view::npos) return;
  for (const AgentCapacity& agent :
       unless_refused([&] { return mesos::decode_capacity(text, {"flink"}); }).agents)
    require(agent.total->scalars().covers(agent.free->scalars()), "no more is free than there is");
}

}  // namespace
}  // namespace offergate

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  offergate::fuzz({data, size});
  return 0;
}
