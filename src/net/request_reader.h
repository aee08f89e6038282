#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace offergate::net {

// Why a request gets no further.
struct Fault {
  int status;
  std::string cause;
};

// Collects one request from bytes as they come. It alone decides where the request ends, and leaves the
// meaning of the head to httplib, which cannot pause in the middle of one.
class RequestReader {
 public:
  explicit RequestReader(size_t largest_body) : largest_body_(largest_body) {}

  // Removes from `bytes` what belongs to this request. After a fault, the reader is of no more use.
  std::optional<Fault> take(std::string_view& bytes);
  // True once, when the client waits for "100 Continue".
  bool take_wish_to_continue();

  bool has_begun() const { return !head_.empty() || !line_.empty(); }
  bool has_head() const { return part_ != Part::kHead; }
  bool is_whole() const { return part_ == Part::kEnd; }
  size_t size() const { return head_.size() + line_.size() + body_.size(); }

  const std::string& head() const { return head_; }
  std::string take_body() { return std::move(body_); }

 private:
  enum class Part { kHead, kData, kChunkSize, kChunkEnd, kTrailer, kEnd };

  std::optional<Fault> take_line(std::string_view line);
  std::optional<Fault> take_header(std::string_view line);
  std::optional<Fault> begin_body();
  std::optional<Fault> expect_data(size_t size, Part if_none);

  size_t largest_body_;
  Part part_ = Part::kHead;
  std::string head_;
  std::string line_;
  std::string body_;  // Without the framing of chunks.
  std::optional<size_t> length_;
  size_t data_left_ = 0;
  bool is_chunked_ = false;
  bool wishes_to_continue_ = false;
};

}  // namespace offergate::net
