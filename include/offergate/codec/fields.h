#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "offergate/base/text.h"
#include "offergate/base/units.h"
#include "offergate/codec/json.h"

namespace offergate {

constexpr size_t kLongestKey = 256;

// A value in a user's JSON. Each reader refuses a wrong type or range, naming the path and the cure.
class Field {
 public:
  // What was stored has been accepted once. It is only decoded, so no check that is added later can refuse
  // it.
  enum class Source { kRequest, kStore };

  Field(const Json& value, std::string path, Source source = Source::kRequest)
      : value_(value), path_(std::move(path)), source_(source) {}

  const Json& json() const { return value_; }
  const std::string& path() const { return path_; }
  Source source() const { return source_; }
  bool is_stored() const { return source_ == Source::kStore; }
  // Refuses a request. For a stored value it returns.
  void fail(std::string_view cause) const;
  // Likewise for a check that refuses by itself.
  void check(const std::function<void()>& step) const;

  // No control characters.
  std::string name(size_t longest = 256) const;
  // Anything but NUL, which no argument or variable can hold, and the mask of hidden values.
  std::string text(size_t longest = 32'768) const;
  // Text, or a number or boolean written as text.
  std::string loose_text(size_t longest = 32'768) const;
  bool boolean() const;
  int64_t integer(int64_t least, int64_t most) const;
  double number(double least, double most) const;
  int64_t size() const;
  Duration duration() const;
  // The index of the value among `choices`.
  size_t choice(const std::vector<std::string>& choices) const;

  void each_item(size_t most, const std::function<void(const Field&)>& read) const;
  // Leaves out members that are null.
  void each_member(size_t most, const std::function<void(const std::string&, const Field&)>& read) const;

 private:
  [[noreturn]] void fail_to_decode(std::string_view cause) const;

  const Json& value_;
  std::string path_;
  Source source_;
};

// Reads the members of an object and reports all their faults together.
class Fields {
 public:
  explicit Fields(const Field& object);

  // Calls `read` unless the member is absent or null.
  Fields& on(const std::string& key, const std::function<void(const Field&)>& read);
  Fields& require(const std::string& key, const std::function<void(const Field&)>& read);
  // What to say, in place of a guess, if this unknown member is there.
  Fields& instead_of(const std::string& key, std::string advice);
  // Refuses if any member was faulty or unknown.
  void finish();
  // The same, for a peer of another release, whose unknown members are no fault.
  void finish_known();

 private:
  std::string path_of(std::string_view key) const;

  const Field& object_;
  std::vector<std::string> known_;
  TextMap advice_;
  std::vector<std::string> faults_;
};

}  // namespace offergate
