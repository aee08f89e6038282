#include "offergate/codec/fields.h"

#include <algorithm>
#include <cmath>

#include "offergate/base/error.h"
#include "offergate/spec/pool_spec.h"

namespace offergate {
namespace {

constexpr size_t kMostFaults = 20;

}  // namespace

void Field::fail_to_decode(std::string_view cause) const {
  reject("{}: {}", path_.empty() ? "the document" : path_, cause);
}

void Field::fail(std::string_view cause) const {
  if (!is_stored()) fail_to_decode(cause);
}

void Field::check(const std::function<void()>& step) const {
  if (!is_stored()) within(path_, step);
}

std::string Field::text(size_t longest) const {
  if (!value_.is_string())
    fail_to_decode(fmt::format("must be text in double quotes; it is of type {}", value_.type_name()));
  const auto& text = value_.get_ref<const std::string&>();
  if (text.size() > longest) fail(fmt::format("is {} bytes long; use at most {}", text.size(), longest));
  if (text.find('\0') != std::string::npos) fail("holds a NUL character; remove it");
  if (text == kHidden) fail("this is the mask that replies show; send the real value");
  return text;
}

std::string Field::name(size_t longest) const {
  std::string name = text(longest);
  if (has_control_characters(name)) fail("holds a line break or another control character; remove it");
  return name;
}

std::string Field::loose_text(size_t longest) const {
  return value_.is_number() || value_.is_boolean() ? value_.dump() : text(longest);
}

bool Field::boolean() const {
  if (!value_.is_boolean()) fail_to_decode("must be true or false, without quotes");
  return value_.get<bool>();
}

double Field::number(double least, double most) const {
  if (!value_.is_number())
    fail_to_decode(fmt::format("must be a number without quotes; it is of type {}", value_.type_name()));
  const double number = value_.get<double>();
  if (number < least || number > most)
    fail(fmt::format("{} is out of range; use a number from {} to {}", number, least, most));
  return number;
}

int64_t Field::integer(int64_t least, int64_t most) const {
  const double value = number(static_cast<double>(least), static_cast<double>(most));
  if (value != std::floor(value)) fail(fmt::format("{} is a fraction; use a whole number", value));
  return static_cast<int64_t>(value);
}

int64_t Field::size() const {
  const std::string spelled = loose_text(64);
  return within(path_, [&] { return parse_size(spelled); });
}

Duration Field::duration() const {
  const std::string spelled = loose_text(64);
  return within(path_, [&] { return parse_duration(spelled); });
}

size_t Field::choice(const std::vector<std::string>& choices) const {
  const std::string given = name();
  const auto found = std::find(choices.begin(), choices.end(), given);
  if (found == choices.end())
    fail_to_decode(fmt::format("unknown value {}; {}", quote(given), suggest(given, choices)));
  return static_cast<size_t>(found - choices.begin());
}

void Field::each_item(size_t most, const std::function<void(const Field&)>& read) const {
  if (!value_.is_array())
    fail_to_decode(fmt::format("must be a list in [brackets]; it is of type {}", value_.type_name()));
  if (value_.size() > most) fail(fmt::format("has {} items; use at most {}", value_.size(), most));
  for (size_t i = 0; i < value_.size(); ++i) read(Field(value_[i], fmt::format("{}[{}]", path_, i), source_));
}

void Field::each_member(size_t most,
                        const std::function<void(const std::string&, const Field&)>& read) const {
  if (!value_.is_object())
    fail_to_decode(fmt::format("must be an object in {{braces}}; it is of type {}", value_.type_name()));
  if (value_.size() > most) fail(fmt::format("has {} entries; use at most {}", value_.size(), most));
  for (const auto& member : value_.items()) {
    const std::string& key = member.key();
    if (key.empty() || key.size() > kLongestKey || has_control_characters(key)) {
      fail(fmt::format("{} is not a name; use 1 to {} printable characters", quote(key), kLongestKey));
    }
    if (!member.value().is_null()) read(key, Field(member.value(), path_ + "." + key, source_));
  }
}

Fields::Fields(const Field& object) : object_(object) {
  if (object.json().is_object()) return;
  Field(object.json(), object.path())
      .fail(fmt::format("must be an object in {{braces}}; it is of type {}", object.json().type_name()));
}

std::string Fields::path_of(std::string_view key) const {
  return fmt::format("{}{}{}", object_.path(), object_.path().empty() ? "" : ".", key);
}

Fields& Fields::on(const std::string& key, const std::function<void(const Field&)>& read) {
  known_.push_back(key);
  const auto found = object_.json().find(key);
  if (found == object_.json().end() || found->is_null()) return *this;
  try {
    read(Field(*found, path_of(key), object_.source()));
  } catch (const Refusal& refusal) {
    faults_.insert(faults_.end(), refusal.messages().begin(), refusal.messages().end());
  }
  return *this;
}

Fields& Fields::require(const std::string& key, const std::function<void(const Field&)>& read) {
  const auto found = object_.json().find(key);
  if ((found == object_.json().end() || found->is_null()) && !object_.is_stored())
    faults_.push_back(path_of(key) + ": is missing; add it");
  return on(key, read);
}

Fields& Fields::instead_of(const std::string& key, std::string advice) {
  if (object_.json().contains(key)) advice_[key] = std::move(advice);
  return *this;
}

void Fields::finish() {
  for (const auto& member : object_.json().items()) {
    if (faults_.size() >= kMostFaults || object_.is_stored()) break;
    if (member.value().is_null() || contains(known_, member.key())) continue;
    const auto advice = advice_.find(member.key());
    faults_.push_back(fmt::format("{}: unknown field; {}", path_of(printable(member.key().substr(0, 80))),
                                  advice == advice_.end() ? suggest(member.key(), known_) : advice->second));
  }
  finish_known();
}

void Fields::finish_known() {
  if (!faults_.empty()) throw Refusal(std::move(faults_));
}

}  // namespace offergate
