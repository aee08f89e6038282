#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "offergate/resources/value.h"

namespace offergate {

// What a resource entry says about itself besides its name and amount.
struct Origin {
  std::string reserved_for;  // Empty when unreserved.
  // False for what our tasks do not use: volumes, special disks, revocable or shared resources, and
  // reservations with labels.
  bool plain = true;
  std::string wire;  // Those fields as the master wrote them. Opaque here; a launch repeats them.

  // A role may use its own reservations and its ancestors'.
  bool open_to(std::string_view role) const;
  static const std::shared_ptr<const Origin>& unreserved();
};

struct Resource {
  std::string name;
  Value value;
  std::shared_ptr<const Origin> origin = Origin::unreserved();  // Never null.
};
using Resources = std::vector<Resource>;

// What one worker needs.
struct Request {
  Amounts scalars;
  std::vector<int> ports;  // One entry for each port: its number, or 0 for any.

  Request times(int workers) const {
    Request all{scalars.times(workers)};
    for (int worker = 0; worker < workers; ++worker)
      all.ports.insert(all.ports.end(), ports.begin(), ports.end());
    return all;
  }
  bool operator==(const Request&) const = default;
};

// One worker's share of an aggregate.
struct Cut {
  Resources pieces;
  std::vector<int> ports;  // In the order of Request::ports.
};

// Entries of one agent with their sum. The sum is for matching; a launch is cut from the entries.
class Aggregate {
 public:
  Aggregate() = default;
  explicit Aggregate(Resources entries);

  const Resources& entries() const { return entries_; }
  // Over plain entries only, reserved or not.
  const Amounts& scalars() const { return scalars_; }
  const Ranges& ports() const { return ports_; }
  // MOUNT and PATH disks and volumes, which `scalars` leaves out.
  bool has_special_disks() const { return has_special_disks_; }
  bool has_reservations() const { return has_reservations_; }

  // Gives each request its own pieces, reserved ones first. Throws std::logic_error unless all fit together.
  // A request for any port gets one of `suspect_ports` only when no other is left, and then in their order.
  std::vector<Cut> cut(std::span<const Request* const> requests,
                       std::span<const int> suspect_ports = {}) const;
  // The entries that at least one of `roles` may use.
  Aggregate open_to(std::span<const std::string> roles) const;
  // What is left without `taken`, never below zero. Entries match by name, reservation and plainness.
  Aggregate minus(const Resources& taken) const;
  Aggregate plus(const Resources& more) const;

 private:
  Resources entries_;
  Amounts scalars_;
  Ranges ports_;
  bool has_reservations_ = false;
  bool has_special_disks_ = false;
};

}  // namespace offergate
