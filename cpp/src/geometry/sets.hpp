#pragma once

#include <numeric>

#include "stats/sample.hpp"

namespace eigenpca::detail::geometry {

/// Union-find, in which each member also knows whether it is opposed to the root of its set.
class DisjointSets {
 public:
  explicit DisjointSets(Index size) : parents_(size), opposed_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  struct Found {
    Index root;
    bool opposed;
  };
  Found find(Index member) {
    bool opposed = false;
    while (parents_[member] != member) {
      const Index parent = parents_[member];
      opposed_[member] = opposed_[member] != opposed_[parent];
      opposed = opposed != opposed_[member];
      member = parents_[member] = parents_[parent];
    }
    return {member, opposed};
  }

  /// It does nothing if they are in one set already.
  void join(Index a, Index b, bool opposed = false) {
    const Found first = find(a);
    const Found second = find(b);
    if (first.root == second.root) return;
    parents_[first.root] = second.root;
    opposed_[first.root] = opposed != (first.opposed != second.opposed);
  }

 private:
  Rows parents_;
  std::vector<bool> opposed_;
};

}  // namespace eigenpca::detail::geometry
