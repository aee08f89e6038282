#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace offergate::net {

// Mesos's framing of a stream: a record's length in decimal, a line feed, then the record.
std::string frame_record(std::string_view record);

class RecordDecoder {
 public:
  explicit RecordDecoder(size_t largest_record = size_t{256} << 20) : largest_(largest_record) {}

  // Takes any slice of the stream and calls `on_record` for each record that it completes.
  // Refuses broken framing and an oversized record; the decoder is of no use after that.
  void feed(std::string_view bytes, const std::function<void(std::string_view)>& on_record);

 private:
  size_t largest_;
  size_t length_ = 0;
  size_t digits_ = 0;
  bool in_record_ = false;
  std::string partial_;
};

}  // namespace offergate::net
