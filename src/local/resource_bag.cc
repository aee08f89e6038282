#include "resource_bag.h"

#include <fmt/core.h>

#include <algorithm>

#include "offergate/base/text.h"

namespace offergate::local {

size_t ResourceBag::place_of(const Term& term) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Term& entry) {
    return entry.name == term.name && entry.role == term.role && entry.value.kind == term.value.kind;
  });
  return static_cast<size_t>(found - entries_.begin());
}

void ResourceBag::add(const Term& term) {
  if (term.value.empty()) return;
  const size_t place = place_of(term);
  if (place == entries_.size()) entries_.push_back({term.name, term.role, {term.value.kind}});
  Value& value = entries_[place].value;
  value.scalar += term.value.scalar;
  value.ranges.add(term.value.ranges);
  for (const std::string& item : term.value.items) {
    if (!offergate::contains(value.items, item)) value.items.push_back(item);
  }
}

void ResourceBag::add(const ResourceBag& other) {
  for (const Term& term : other.entries_) add(term);
}

bool ResourceBag::holds(const Term& term) const {
  if (term.value.empty()) return true;
  const size_t place = place_of(term);
  if (place == entries_.size()) return false;
  const Value& have = entries_[place].value;
  const std::vector<Range>& ranges = term.value.ranges.list();
  const std::vector<std::string>& items = term.value.items;
  return have.scalar >= term.value.scalar &&
         std::all_of(ranges.begin(), ranges.end(),
                     [&](Range range) { return have.ranges.contains(range); }) &&
         std::all_of(items.begin(), items.end(),
                     [&](const std::string& item) { return offergate::contains(have.items, item); });
}

bool ResourceBag::take(const Term& term) {
  if (!holds(term)) return false;
  if (term.value.empty()) return true;
  Value& value = entries_[place_of(term)].value;
  value.scalar -= term.value.scalar;
  value.ranges.remove(term.value.ranges);
  for (const std::string& item : term.value.items) std::erase(value.items, item);
  return true;
}

void ResourceBag::take(const ResourceBag& other) {
  for (const Term& term : other.entries_) take(term);
}

bool ResourceBag::contains(const ResourceBag& other) const {
  return std::all_of(other.entries_.begin(), other.entries_.end(),
                     [&](const Term& term) { return holds(term); });
}

ResourceBag ResourceBag::open_to(std::string_view role) const {
  ResourceBag open;
  open.entries_.reserve(entries_.size());
  for (const Term& entry : entries_) {
    const bool inherited =
        role.size() > entry.role.size() && role.starts_with(entry.role) && role[entry.role.size()] == '/';
    if (!entry.value.empty() && (entry.role.empty() || entry.role == role || inherited))
      open.entries_.push_back(entry);
  }
  return open;
}

Milli ResourceBag::scalar(std::string_view name) const {
  Milli sum = 0;
  for (const Term& entry : entries_) sum += entry.name == name ? entry.value.scalar : 0;
  return sum;
}

std::string describe(const Term& term, std::string_view allocated_to) {
  return fmt::format("{}(allocated: {}){}:{}", term.name, allocated_to,
                     term.role.empty() ? "" : fmt::format("(reservations: [(STATIC,{})])", term.role),
                     term.value.text());
}

std::string describe(const ResourceBag& resources, std::string_view allocated_to) {
  std::vector<std::string> parts;
  for (const Term& entry : resources.entries()) {
    if (!entry.value.empty()) parts.push_back(describe(entry, allocated_to));
  }
  return parts.empty() ? "{}" : join(parts, "; ");
}

}  // namespace offergate::local
