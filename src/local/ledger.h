#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "offergate/resources/value.h"

namespace offergate::local {

// A bag of resources, where a Term's role is its static reservation. It shares no arithmetic with the
// matcher, so that a fault there shows as a refused launch.
class Ledger {
 public:
  void add(const Term& term);
  void add(const Ledger& other);
  // Changes nothing, and is false, unless all of `term` is there.
  bool take(const Term& term);
  // `other` must be contained.
  void take(const Ledger& other);

  bool contains(const Ledger& other) const;
  // The unreserved entries, and those reserved for `role` or an ancestor of it.
  Ledger open_to(std::string_view role) const;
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
std::string describe(const Ledger& ledger, std::string_view allocated_to);

// What Mesos has against a role's name, or "".
std::string role_fault(std::string_view role);

}  // namespace offergate::local
