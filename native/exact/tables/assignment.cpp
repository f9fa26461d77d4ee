#include "exact/tables/assignment.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace monge {

Assignment::Assignment(int size)
    : n_(size),
      width_(round_up(size, kLine)),
      words_((width_ + 63) / 64),
      matching_{std::vector<int>(size), Vector(size), Vector(size)},
      g_(width_, -kInfinity),
      open_(width_),
      lengths_(width_),
      origins_(width_, 0.0),
      owner_(size),
      free_(words_),
      unseen_(words_),
      best_(size * words_),
      settled_(size) {}

const Matching* Assignment::solve(const CostTable& costs, View start) {
  if (start.empty()) {
    guess_potentials(costs.view(), g_.data());
  } else {
    std::ranges::copy(start, g_.begin());
  }
  raise_potentials(costs.view(), g_.data(), open_.data());
  std::ranges::fill(owner_, -1);
  std::ranges::fill(matching_.column_of, -1);
  std::ranges::fill(free_, ~std::uint64_t{0});
  std::ranges::copy(g_, open_.begin());
  matching_.steps = 0;
  match_ties(costs);
  for (int i = 0; i < n_; ++i) {
    if (matching_.column_of[i] < 0 && !augment(costs, i)) return nullptr;
  }
  std::copy_n(g_.begin(), n_, matching_.g.begin());
  kernels_.row_minima(costs[0], n_, width_, g_.data(), matching_.f.data());
  return &matching_;
}

// Gives as many rows as possible one of their best columns. No potential moves, so bits are enough.
void Assignment::match_ties(const CostTable& costs) {
  kernels_.mark_minima(costs[0], n_, width_, g_.data(), best_.data());
  bool moved = true;
  for (int i = 0; i < n_; ++i) {
    // Columns that led nowhere will do so again until the matching changes.
    if (moved) std::ranges::fill(unseen_, ~std::uint64_t{0});
    moved = reroute(i);
  }
}

// Takes one of the row's best columns out of a set. Returns -1 if there is none.
inline int Assignment::take_best(int row, std::vector<std::uint64_t>& among) {
  for (int word = 0; word < words_; ++word) {
    if (const std::uint64_t bits = best_[row * words_ + word] & among[word]) {
      among[word] ^= bits & -bits;
      return 64 * word + std::countr_zero(bits);
    }
  }
  return -1;
}

bool Assignment::reroute(int row) {
  int column = take_best(row, free_);
  if (column < 0) {
    do {
      column = take_best(row, unseen_);
    } while (column >= 0 && !reroute(owner_[column]));
  }
  if (column >= 0) owner_[column] = row, matching_.column_of[row] = column;
  return column >= 0;
}

bool Assignment::augment(const CostTable& costs, int free_row) {
  std::ranges::fill(lengths_, kInfinity);
  int column = -1, count = 0;
  double base = 0, length = 0;
  for (int i = free_row; i >= 0; i = owner_[column]) {
    if (column >= 0) {
      settled_[count++] = {column, length};
      lengths_[column] = kInfinity;
      open_[column] = -kInfinity;
      base = length - (costs[i][column] - g_[column]);
    }
    column = kernels_.relax(costs[i], open_.data(), width_, base, i, lengths_.data(),
                            origins_.data(), free_.data());
    if (column < 0 || !std::isfinite(length = lengths_[column])) return false;
  }
  for (const auto& [j, reached] : std::span(settled_).first(count))
    open_[j] = g_[j] -= length - reached;
  matching_.steps += count;
  free_[column / 64] &= ~(std::uint64_t{1} << column % 64);
  while (column >= 0) {
    const int i = owner_[column] = int(origins_[column]);
    column = std::exchange(matching_.column_of[i], column);
  }
  return true;
}

}  // namespace monge
