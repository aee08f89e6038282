#include "offergate/net/recordio.h"

#include <utility>

#include "offergate/base/error.h"

namespace offergate::net {

std::string frame_record(std::string_view record) { return fmt::format("{}\n{}", record.size(), record); }

void RecordDecoder::feed(std::string_view bytes, const std::function<void(std::string_view)>& on_record) {
  while (!bytes.empty() || (in_record_ && length_ == 0)) {
    if (in_record_) {
      const std::string_view part = bytes.substr(0, length_ - partial_.size());
      bytes.remove_prefix(part.size());
      partial_ += part;
      if (partial_.size() < length_) return;
      in_record_ = false;
      length_ = digits_ = 0;
      on_record(std::exchange(partial_, {}));
      continue;
    }
    const char c = bytes.front();
    bytes.remove_prefix(1);
    in_record_ = c == '\n' && digits_ > 0;
    if (in_record_) continue;
    if (c < '0' || c > '9' || ++digits_ > 20)
      reject("the stream is not RecordIO: a record must begin with its length");
    length_ = length_ * 10 + static_cast<size_t>(c - '0');
    if (length_ > largest_) reject("a record is larger than {} bytes", largest_);
  }
}

}  // namespace offergate::net
