// Nearly every change to the bytes of JSON is a syntax error, so most mutations change one value instead.
#include <random>

#include "offergate/codec/json.h"

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t most);

namespace offergate {
namespace {

void collect(Json& value, std::vector<Json*>& all) {
  all.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& child : value) collect(child, all);
}

std::string mutated(std::string text) {
  const size_t size = text.size();
  text.resize(size + 16);
  text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
  return text;
}

void mutate_one_value(Json& document, std::minstd_rand& random) {
  static const Json edges =
      Json::parse(R"([null, true, [], {}, "", "0", "1024t", "9223372036854775807", 0, -1, 0.0005,
      65536, 1e12, 1e308, 5e-324, 9007199254740993, -9223372036854775808, 18446744073709551615])");
  std::vector<Json*> all;
  collect(document, all);
  Json& value = *all[random() % all.size()];
  const auto kind = random() % 6;
  if (kind == 0) {
    value = Json(*all[random() % all.size()]);
  } else if (kind == 1 || value.empty() || value.is_boolean()) {
    value = edges[random() % edges.size()];
  } else if (value.is_string()) {
    value = mutated(value.get<std::string>());
  } else if (value.is_number()) {
    value = Json::parse(mutated(value.dump()));
  } else {
    const auto child = std::next(value.begin(), static_cast<int>(random() % value.size()));
    if (kind < 4) {
      value.erase(child);
    } else if (value.is_array()) {
      value.push_back(Json(*child));
    } else {
      value.emplace(mutated(child.key()), Json(*child));
    }
  }
}

}  // namespace
}  // namespace offergate

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  try {
    if (random() % 8 != 0) {
      offergate::Json document = offergate::parse_json({data, size});
      offergate::mutate_one_value(document, random);
      return offergate::dump_json(document).copy(data, most);
    }
  } catch (const std::exception&) {
    // It is not JSON, or the new number is none.
  }
  return LLVMFuzzerMutate(data, size, most);
}
