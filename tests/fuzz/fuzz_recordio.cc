#include "offergate/base/error.h"
#include "offergate/net/recordio.h"
#include "require.h"

namespace offergate {
namespace {

constexpr size_t kLargestRecord = 4096;

struct Decoded {
  std::vector<std::string> records;
  bool refused = false;
  bool operator==(const Decoded&) const = default;
};

Decoded decode(std::string_view stream, size_t slice) {
  net::RecordDecoder decoder(kLargestRecord);
  Decoded decoded;
  try {
    for (size_t at = 0; at < stream.size(); at += slice)
      decoder.feed(stream.substr(at, slice),
                   [&](std::string_view record) { decoded.records.emplace_back(record); });
  } catch (const Refusal&) {
    decoded.refused = true;
  }
  return decoded;
}

void fuzz(std::string_view stream) {
  const Decoded whole = decode(stream, stream.size());
  require(decode(stream, 1 + stream.size() % 61) == whole, "slicing changes nothing");
  std::string framed;
  for (const std::string& record : whole.records) {
    require(record.size() <= kLargestRecord, "no record is past the limit");
    framed += net::frame_record(record);
  }
  require(decode(framed, framed.size()) == Decoded{whole.records}, "framed records decode to themselves");
}

}  // namespace
}  // namespace offergate

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  offergate::fuzz({data, size});
  return 0;
}
