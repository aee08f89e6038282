#include "offergate/resources/aggregate.h"

#include <algorithm>
#include <stdexcept>

namespace offergate {
namespace {

bool is_ports(const Resource& entry) {
  return entry.name == "ports" && entry.value.kind == Value::Kind::kRanges;
}

void take_scalar(Resources& stock, const std::string& name, Milli wanted, Resources& pieces) {
  for (Resource& entry : stock) {
    const Milli taken = entry.name == name ? std::min(wanted, entry.value.scalar) : 0;
    if (taken <= 0) continue;
    pieces.push_back({name, Value::of_scalar(taken), entry.origin});
    entry.value.scalar -= taken;
    wanted -= taken;
  }
  if (wanted > 0) throw std::logic_error("the offer has too little " + name);
}

int any_port(const Resources& stock, const Ranges& spoken_for, std::span<const int> suspects) {
  Ranges left;
  for (const Resource& entry : stock) {
    if (!is_ports(entry)) continue;
    Ranges open = entry.value.ranges;
    open.remove(spoken_for);
    if (!suspects.empty()) left.add(open);
    for (int port : suspects) open.remove({port, port});
    if (!open.empty()) return static_cast<int>(open.list().front().begin);
  }
  for (int port : suspects) {
    if (left.contains(port)) return port;
  }
  throw std::logic_error("the offer has too few ports");
}

void take_port(Resources& stock, int port, Resources& pieces) {
  const auto entry = std::find_if(stock.begin(), stock.end(), [&](const Resource& candidate) {
    return is_ports(candidate) && candidate.value.ranges.contains(port);
  });
  if (entry == stock.end()) throw std::logic_error("the offer lacks port " + std::to_string(port));
  // A second entry that lists the port must not give it again.
  for (Resource& holder : stock) {
    if (is_ports(holder)) holder.value.ranges.remove({port, port});
  }
  auto piece = std::find_if(pieces.begin(), pieces.end(), [&](const Resource& candidate) {
    return is_ports(candidate) && candidate.origin == entry->origin;
  });
  if (piece == pieces.end()) piece = pieces.insert(piece, {"ports", Value::of_ranges({}), entry->origin});
  piece->value.ranges.add({port, port});
}

}  // namespace

bool Origin::open_to(std::string_view role) const {
  return reserved_for.empty() || (role.starts_with(reserved_for) &&
                                  (role.size() == reserved_for.size() || role[reserved_for.size()] == '/'));
}

const std::shared_ptr<const Origin>& Origin::unreserved() {
  static const auto origin = std::make_shared<const Origin>();
  return origin;
}

Aggregate::Aggregate(Resources entries) : entries_(std::move(entries)) {
  for (const Resource& entry : entries_) {
    has_reservations_ = has_reservations_ || !entry.origin->reserved_for.empty();
    has_special_disks_ = has_special_disks_ || (!entry.origin->plain && entry.name == "disk");
    if (!entry.origin->plain) continue;
    if (entry.value.scalar > 0) scalars_.add(entry.name, entry.value.scalar);
    if (is_ports(entry)) ports_.add(entry.value.ranges);
  }
}

std::vector<Cut> Aggregate::cut(std::span<const Request* const> requests,
                                std::span<const int> suspect_ports) const {
  Resources stock;
  std::copy_if(entries_.begin(), entries_.end(), std::back_inserter(stock),
               [](const Resource& entry) { return entry.origin->plain; });
  // The most refined reservation goes first, since the fewest others can use it.
  std::stable_sort(stock.begin(), stock.end(), [](const Resource& a, const Resource& b) {
    return a.origin->reserved_for.size() > b.origin->reserved_for.size();
  });
  // A port that a later request names must not go to an earlier one that takes any.
  Ranges named_ports;
  for (const Request* request : requests) {
    for (int port : request->ports) {
      if (port != 0) named_ports.add({port, port});
    }
  }
  std::vector<Cut> cuts;
  for (const Request* request : requests) {
    Cut& cut = cuts.emplace_back();
    for (const auto& [name, amount] : request->scalars.list()) take_scalar(stock, name, amount, cut.pieces);
    for (int port : request->ports) {
      cut.ports.push_back(port != 0 ? port : any_port(stock, named_ports, suspect_ports));
      take_port(stock, cut.ports.back(), cut.pieces);
    }
  }
  return cuts;
}

Aggregate Aggregate::open_to(std::span<const std::string> roles) const {
  Resources open = entries_;
  std::erase_if(open, [&](const Resource& entry) {
    return std::none_of(roles.begin(), roles.end(),
                        [&](const std::string& role) { return entry.origin->open_to(role); });
  });
  return Aggregate(std::move(open));
}

Aggregate Aggregate::minus(const Resources& taken) const {
  Resources left = entries_;
  for (const Resource& piece : taken) {
    Milli owed = piece.value.scalar;
    for (Resource& entry : left) {
      if (entry.name != piece.name || entry.origin->plain != piece.origin->plain ||
          entry.origin->reserved_for != piece.origin->reserved_for) {
        continue;
      }
      const Milli paid = std::min(owed, entry.value.scalar);
      entry.value.scalar -= paid;
      owed -= paid;
      entry.value.ranges.remove(piece.value.ranges);
    }
  }
  std::erase_if(left, [](const Resource& entry) { return entry.value.empty(); });
  return Aggregate(std::move(left));
}

Aggregate Aggregate::plus(const Resources& more) const {
  Resources all = entries_;
  for (const Resource& piece : more) {
    const auto same = std::find_if(all.begin(), all.end(), [&](const Resource& entry) {
      return entry.name == piece.name && entry.value.kind == piece.value.kind && entry.origin->plain &&
             piece.origin->plain && entry.origin->reserved_for == piece.origin->reserved_for &&
             entry.origin->wire == piece.origin->wire && entry.value.items.empty();
    });
    if (same == all.end()) {
      all.push_back(piece);
    } else {
      same->value.scalar += piece.value.scalar;
      same->value.ranges.add(piece.value.ranges);
    }
  }
  return Aggregate(std::move(all));
}

}  // namespace offergate
