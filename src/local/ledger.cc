#include "ledger.h"

#include <fmt/core.h>

#include <algorithm>

#include "offergate/base/text.h"

namespace offergate::local {

size_t Ledger::place_of(const Term& term) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Term& entry) {
    return entry.name == term.name && entry.role == term.role && entry.value.kind == term.value.kind;
  });
  return static_cast<size_t>(found - entries_.begin());
}

void Ledger::add(const Term& term) {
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

void Ledger::add(const Ledger& other) {
  for (const Term& term : other.entries_) add(term);
}

bool Ledger::holds(const Term& term) const {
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

bool Ledger::take(const Term& term) {
  if (!holds(term)) return false;
  if (term.value.empty()) return true;
  Value& value = entries_[place_of(term)].value;
  value.scalar -= term.value.scalar;
  value.ranges.remove(term.value.ranges);
  for (const std::string& item : term.value.items) std::erase(value.items, item);
  return true;
}

void Ledger::take(const Ledger& other) {
  for (const Term& term : other.entries_) take(term);
}

bool Ledger::contains(const Ledger& other) const {
  return std::all_of(other.entries_.begin(), other.entries_.end(),
                     [&](const Term& term) { return holds(term); });
}

Ledger Ledger::open_to(std::string_view role) const {
  Ledger open;
  open.entries_.reserve(entries_.size());
  for (const Term& entry : entries_) {
    const bool inherited =
        role.size() > entry.role.size() && role.starts_with(entry.role) && role[entry.role.size()] == '/';
    if (!entry.value.empty() && (entry.role.empty() || entry.role == role || inherited))
      open.entries_.push_back(entry);
  }
  return open;
}

Milli Ledger::scalar(std::string_view name) const {
  Milli sum = 0;
  for (const Term& entry : entries_) sum += entry.name == name ? entry.value.scalar : 0;
  return sum;
}

std::string describe(const Term& term, std::string_view allocated_to) {
  return fmt::format("{}(allocated: {}){}:{}", term.name, allocated_to,
                     term.role.empty() ? "" : fmt::format("(reservations: [(STATIC,{})])", term.role),
                     term.value.text());
}

std::string describe(const Ledger& ledger, std::string_view allocated_to) {
  std::vector<std::string> parts;
  for (const Term& entry : ledger.entries()) {
    if (!entry.value.empty()) parts.push_back(describe(entry, allocated_to));
  }
  return parts.empty() ? "{}" : join(parts, "; ");
}

std::string role_fault(std::string_view role) {
  if (role == "*") return "";
  if (role.empty()) return "Role names cannot be the empty string";
  if (role.starts_with('/')) return fmt::format("Role '{}' cannot start with a slash", role);
  if (role.ends_with('/')) return fmt::format("Role '{}' cannot end with a slash", role);
  for (std::string_view rest = role; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    if (part.empty()) return fmt::format("Role '{}' cannot contain two adjacent slashes", role);
    if (part == "." || part == ".." || part == "*")
      return fmt::format("Role '{}' cannot include '{}' as a component", role, part);
    if (part.starts_with('-'))
      return fmt::format("Role component '{}' is invalid because it starts with a dash", part);
    if (part.find(' ') != std::string_view::npos || has_control_characters(part))
      return fmt::format("Role component '{}' is invalid because it contains backspace or whitespace", part);
  }
  return "";
}

}  // namespace offergate::local
