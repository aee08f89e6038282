#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "offergate/resources/amounts.h"

namespace offergate {

// Search trees over node numbers, ordered by free CPU. Each subtree knows its most free memory, so finding
// the tightest node with enough of both takes logarithmic time. A node is in at most one tree.
class FitForest {
 public:
  using Tree = int32_t;
  static constexpr Tree kNone = -1;

  explicit FitForest(size_t nodes) : cells_(nodes) {}

  void insert(Tree& tree, size_t node, Milli cpus, Milli mem) {
    cells_[node] = {cpus, mem, mem, kNone, kNone};
    tree = insert_below(tree, static_cast<Tree>(node));
  }
  void erase(Tree& tree, size_t node) { tree = erase_below(tree, static_cast<Tree>(node)); }

  // The accepted node with the fewest free CPUs (or the most, when `roomiest`) among those with enough.
  template <typename Accept>
  Tree find(Tree tree, Milli cpus, Milli mem, bool roomiest, const Accept& accept) const {
    while (tree != kNone && at(tree).most_mem >= mem) {
      const Cell& cell = at(tree);
      if (cell.cpus < cpus) {
        tree = cell.right;
        continue;
      }
      const Tree found = find(roomiest ? cell.right : cell.left, cpus, mem, roomiest, accept);
      if (found != kNone) return found;
      if (cell.mem >= mem && accept(static_cast<size_t>(tree))) return tree;
      tree = roomiest ? cell.left : cell.right;
    }
    return kNone;
  }

 private:
  struct Cell {
    Milli cpus;
    Milli mem;
    Milli most_mem;
    Tree left;
    Tree right;
  };

  Cell& at(Tree node) { return cells_[static_cast<size_t>(node)]; }
  const Cell& at(Tree node) const { return cells_[static_cast<size_t>(node)]; }
  bool precedes(Tree a, Tree b) const { return at(a).cpus != at(b).cpus ? at(a).cpus < at(b).cpus : a < b; }

  // A treap's heap order, from a hash so that runs repeat.
  static uint32_t rank(Tree node) {
    uint32_t bits = static_cast<uint32_t>(node) * 0x9E3779B1U;
    bits = (bits ^ (bits >> 15U)) * 0x85EBCA6BU;
    return bits ^ (bits >> 13U);
  }

  Tree refreshed(Tree node) {
    Cell& cell = at(node);
    cell.most_mem = cell.mem;
    if (cell.left != kNone) cell.most_mem = std::max(cell.most_mem, at(cell.left).most_mem);
    if (cell.right != kNone) cell.most_mem = std::max(cell.most_mem, at(cell.right).most_mem);
    return node;
  }

  void split(Tree tree, Tree pivot, Tree& before, Tree& after) {
    if (tree == kNone) {
      before = after = kNone;
    } else if (precedes(tree, pivot)) {
      split(at(tree).right, pivot, at(tree).right, after);
      before = refreshed(tree);
    } else {
      split(at(tree).left, pivot, before, at(tree).left);
      after = refreshed(tree);
    }
  }

  Tree merge(Tree before, Tree after) {
    if (before == kNone || after == kNone) return before == kNone ? after : before;
    if (rank(before) > rank(after)) {
      at(before).right = merge(at(before).right, after);
      return refreshed(before);
    }
    at(after).left = merge(before, at(after).left);
    return refreshed(after);
  }

  Tree insert_below(Tree tree, Tree node) {
    if (tree == kNone || rank(node) > rank(tree)) {
      split(tree, node, at(node).left, at(node).right);
      return refreshed(node);
    }
    Tree& child = precedes(node, tree) ? at(tree).left : at(tree).right;
    child = insert_below(child, node);
    return refreshed(tree);
  }

  Tree erase_below(Tree tree, Tree node) {
    if (tree == node) return merge(at(tree).left, at(tree).right);
    Tree& child = precedes(node, tree) ? at(tree).left : at(tree).right;
    child = erase_below(child, node);
    return refreshed(tree);
  }

  std::vector<Cell> cells_;
};

}  // namespace offergate
