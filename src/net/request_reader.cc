#include "request_reader.h"

#include <fmt/core.h>

#include <charconv>
#include <cstdint>
#include <utility>

#include "offergate/base/text.h"

namespace offergate::net {
namespace {

constexpr size_t kLargestHead = size_t{64} << 10;

Fault malformed(std::string_view what) {
  return {400, fmt::format("{}; send a plain HTTP/1.1 request", what)};
}

// A number that overflows is well-formed, and too large for any limit.
std::optional<size_t> to_size(std::string_view digits, int base) {
  size_t size = SIZE_MAX;
  const char* const end = digits.data() + digits.size();
  if (digits.empty() || std::from_chars(digits.data(), end, size, base).ptr != end) return std::nullopt;
  return size;
}

}  // namespace

std::optional<Fault> RequestReader::take(std::string_view& bytes) {
  while (!bytes.empty() && !is_whole()) {
    if (part_ == Part::kData) {
      const std::string_view data = bytes.substr(0, data_left_);
      bytes.remove_prefix(data.size());
      body_ += data;
      data_left_ -= data.size();
      if (data_left_ == 0) part_ = is_chunked_ ? Part::kChunkEnd : Part::kEnd;
      continue;
    }
    const size_t line_end = bytes.find('\n');
    const std::string_view piece = line_end == std::string_view::npos ? bytes : bytes.substr(0, line_end + 1);
    bytes.remove_prefix(piece.size());
    line_ += piece;
    if (head_.size() + line_.size() > kLargestHead)
      return Fault{431, fmt::format("the URL and headers are larger than {} bytes; send less", kLargestHead)};
    if (!line_.ends_with('\n')) break;
    if (!line_.ends_with("\r\n")) return malformed("a line does not end in CRLF");
    if (auto fault = take_line(std::string_view(line_).substr(0, line_.size() - 2))) return fault;
    std::string().swap(line_);
  }
  return std::nullopt;
}

bool RequestReader::take_wish_to_continue() {
  return has_head() && std::exchange(wishes_to_continue_, false);
}

std::optional<Fault> RequestReader::take_line(std::string_view line) {
  switch (part_) {
    case Part::kHead:
      // Some clients send a spare line break after a body.
      if (head_.empty() && line.empty()) break;
      head_.append(line).append("\r\n");
      return line.empty() ? begin_body() : take_header(line);
    case Part::kChunkSize:
      if (const auto size = to_size(trim(line.substr(0, line.find(';'))), 16))
        return expect_data(*size, Part::kTrailer);
      return malformed("a chunk's size is not a number");
    case Part::kChunkEnd:
      if (!line.empty()) return malformed("a chunk is longer than its size");
      part_ = Part::kChunkSize;
      break;
    default:
      if (line.empty()) part_ = Part::kEnd;
  }
  return std::nullopt;
}

std::optional<Fault> RequestReader::take_header(std::string_view line) {
  const size_t colon = line.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string name = lower(line.substr(0, colon));
  const std::string_view value = trim(line.substr(colon + 1));
  if (name == "content-length") {
    const std::optional<size_t> length = to_size(value, 10);
    if (!length || (length_ && length_ != length)) return malformed("Content-Length is not one number");
    length_ = length;
  } else if (name == "transfer-encoding") {
    if (is_chunked_ || lower(value) != "chunked") return malformed("Transfer-Encoding is not 'chunked'");
    is_chunked_ = true;
  } else if (name == "expect") {
    wishes_to_continue_ = lower(value) == "100-continue";
  }
  return std::nullopt;
}

std::optional<Fault> RequestReader::begin_body() {
  if (!is_chunked_) return expect_data(length_.value_or(0), Part::kEnd);
  if (length_.value_or(0) > 0) return malformed("the body has both a length and chunks");
  part_ = Part::kChunkSize;
  return std::nullopt;
}

std::optional<Fault> RequestReader::expect_data(size_t size, Part if_none) {
  if (size > largest_body_ - body_.size())
    return Fault{413, fmt::format("the body is larger than {} bytes; send less", largest_body_)};
  data_left_ = size;
  part_ = size == 0 ? if_none : Part::kData;
  return std::nullopt;
}

}  // namespace offergate::net
