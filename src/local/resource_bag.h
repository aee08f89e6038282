#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "offergate/resources/value.h"

namespace offergate::local {

// A Term's role is its static reservation. The bag shares no arithmetic with the
// matcher, so that a fault there shows as a refused launch.
class ResourceBag {
 public:
  void add(const Term& term);
  void add(const ResourceBag& other);
  // Changes nothing, and is false, unless all of `term` is there.
  bool take(const Term& term);
  // `other` must be contained.
  void take(const ResourceBag& other);

  bool contains(const ResourceBag& other) const;
  // The unreserved entries, and those reserved for `role` or an ancestor of it.
  ResourceBag open_to(std::string_view role) const;
  // Over all reservations.
  Milli scalar(std::string_view name) const;
  // In the order of first appearance. A used-up entry keeps its place, with an empty value.
  const std::vector<Term>& entries() const { return entries_; }

 private:
  // The index of the entry that `term` belongs to, or the number of entries.
  size_t place_of(const Term& term) const;
  bool holds(const Term& term) const;

  std::vector<Term> entries_;
};

// As Mesos prints a resource in its messages: "cpus(allocated: a)(reservations: [(STATIC,a)]):2".
std::string describe(const Term& term, std::string_view allocated_to);
std::string describe(const ResourceBag& resources, std::string_view allocated_to);

}  // namespace offergate::local
