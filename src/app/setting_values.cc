#include "setting_values.h"

namespace offergate::app {

using Shape = Setting::Shape;

void Faults::attempt(const std::string& where, const std::function<void()>& step) {
  try {
    within(where, step);
  } catch (const Refusal& refusal) {
    messages_.insert(messages_.end(), refusal.messages().begin(), refusal.messages().end());
  }
}

void Faults::attempt_at(const std::string& file, const document::Node& name, const std::string& key,
                        const std::function<void()>& step) {
  attempt(fmt::format("{}: line {}: {}", file, name.line, printable(key)), step);
}

void Faults::finish() {
  if (!messages_.empty()) throw Refusal(std::move(messages_));
}

std::string scalar_of(const document::Node& node) {
  if (!node.is_scalar()) reject("this takes one plain value; remove the nesting, or put the value in quotes");
  return node.text;
}

RawValue raw_value_of(const document::Node& node, Shape shape, const std::filesystem::path& base) {
  RawValue raw{.base = base};
  if (shape == Shape::kMap) {
    if (node.kind != document::Node::Kind::kMap) reject("this takes indented lines of NAME: VALUE");
    for (const auto& entry : node.members()) {
      const std::string name = scalar_of(entry.first);
      if (!raw.entries.emplace(name, scalar_of(entry.second)).second)
        reject("{} appears twice; keep one", quote(name));
    }
  } else if (shape != Shape::kList) {
    raw.items.push_back(scalar_of(node));
  } else if (node.kind == document::Node::Kind::kList) {
    for (const document::Node* item : node.children) raw.items.push_back(scalar_of(*item));
  } else {
    raw.items = split(scalar_of(node), ',');
  }
  return raw;
}

int whole_number(const std::string& text, int least) {
  const int64_t number = to_integer(text).value_or(INT64_MIN);
  if (number < least || number > 1'000'000'000)
    reject("{} is out of range; use a whole number from {} up", quote(text), least);
  return static_cast<int>(number);
}

}  // namespace offergate::app
