#include "view_json.h"

namespace offergate::http {

Json amounts_to_json(const Amounts& amounts) {
  Json object;
  for (const char* name : {"cpus", "mem", "disk", "gpus"})
    object[name] = json_number(from_milli(amounts.get(name)));
  for (const auto& [name, amount] : amounts.custom) object[name] = json_number(from_milli(amount));
  return object;
}

Json container_size_to_json(const ContainerSize& size) {
  return {{"cpus", json_number(from_milli(size.cpus))},
          {"memory", format_size(size.memory_mib * kMiB)},
          {"mem", size.memory_mib}};
}

Json state_counts_to_json(const StateCounts& counts) {
  Json object;
  for (size_t i = 0; !is_final(static_cast<WorkerState>(i)); ++i)
    object[std::string(kWorkerStateNames[i])] = counts[i];
  return object;
}

Json window_to_json(const Window& window) {
  Json object{{"start", format_time(window.start)}};
  if (window.end != Time::max()) object["end"] = format_time(window.end);
  return object;
}

void put_time(Json& object, const char* key, Time time) {
  if (time != Time()) object[key] = format_time(time);
}

}  // namespace offergate::http
