#include "exact/tables/shortlist_assignment.hpp"

#include <cmath>
#include <utility>

#include "kernels/scores.hpp"

namespace monge {
namespace {

constexpr int kListed = 10, kRoom = 16;
// One more pass over the matrix pays only while it stays in the cache.
constexpr int kLargestToRaise = 1200;

// The net cost of a pair is its cost less the column's potential.
template <class T>
class ShortlistAssignment {
 public:
  ShortlistAssignment(const CostRows<T>& costs, View start)
      : costs_(costs),
        n_(costs.rows),
        width_(round_up(n_, kPanel)),
        warm_(!start.empty()),
        g_(start.begin(), start.end()),
        lists_(n_),
        columns_(n_),
        column_of_(n_, -1),
        scores_(width_, -kInfinity),
        chosen_(width_) {
    g_.resize(n_);
    if (start.empty()) guess_potentials(costs, g_.data());
    if (n_ <= kLargestToRaise) raise_potentials(costs, g_.data(), scores_.data());
  }

  std::optional<Matching> solve(const Context& context) {
    // Rows that find a best column free go first, as they make every later search shorter.
    std::vector<int> waiting;
    for (int i = 0; i < n_; ++i) {
      if (i % 64 == 0) context.poll();
      if (!take_best(i)) waiting.push_back(i);
      // Chance alone makes a share of i / 2n wait.
      if (double(waiting.size()) > 12 + i * (0.15 + 0.5 * i / n_)) return std::nullopt;
    }
    for (std::size_t k = 0; k < waiting.size(); ++k) {
      if (k % 16 == 0) context.poll();
      if (!augment(waiting[k]) || falls_behind((k + 1.0) / double(waiting.size())))
        return std::nullopt;
    }
    Vector f = tabulate(n_, [&](int i) { return least_net(i); });
    return Matching{std::move(column_of_), std::move(f), std::move(g_), steps_};
  }

 private:
  struct Shortlist {
    double floor;  // no net cost off the list is lower
    int size;
    int columns[kRoom];
    T costs[kRoom];
  };
  struct Column {
    double length = kInfinity;  // in the present search; minus infinity once it is settled
    int owner = -1, origin = -1;
    T owner_cost = 0, origin_cost = 0;
  };
  // A column, or as ~row the part of a row that is off its list.
  struct Stop {
    double length;
    int place;
    bool operator<(const Stop& other) const { return length > other.length; }
  };

  // Searches always lengthen as the free columns run out. If they are long from the first, a given
  // start is wrong at large, and worse than none.
  bool falls_behind(double done) const {
    const double work = double(steps_ + 16 * rereads_) / n_;
    return rereads_ > 32 + 3 * n_ * done || (warm_ && work * (1 - done) > 0.2 + 1.5 * done);
  }

  double score_row(int row) {
    return dense_kernels<T>().score(costs_[row], costs_[std::min(row + 1, n_ - 1)], g_.data(), 1,
                                    n_, scores_.data());
  }
  int select(double threshold) {
    return kernels_.select(scores_.data(), width_, std::max(threshold, -1e308), chosen_.data());
  }

  // Makes the row's list afresh, and leaves its scores, which are minus the net costs, in scores_.
  void read(int row) {
    score_row(row);
    double threshold = kernels_.cutoff(scores_.data(), width_, kListed);
    const int count = select(threshold);
    Shortlist& list = lists_[row];
    list.size = 0;
    const auto add = [&](int j) {
      list.columns[list.size] = j, list.costs[list.size++] = costs_[row][j];
    };
    if (count <= kRoom) {
      for (int k = 0; k < count; ++k) add(chosen_[k]);
    } else {
      const std::span<int> reached(chosen_.data(), count);
      const auto above = [&](int j) { return scores_[j] > threshold; };
      if (std::ranges::count_if(reached, above) >= kRoom) {
        std::ranges::nth_element(reached, reached.begin() + kListed, std::greater{},
                                 [&](int j) { return scores_[j]; });
        threshold = scores_[reached[kListed]];
      }
      int ties = 0, free_tie = -1;
      for (const int j : reached) {
        if (above(j)) add(j);
        if (scores_[j] != threshold) continue;
        chosen_[ties++] = j;
        free_tie = columns_[j].owner < 0 ? j : free_tie;
      }
      if (free_tie >= 0) add(free_tie);
      // Each row takes other ties, so that equal rows do not all list the same columns.
      const int taken = std::min(ties, kRoom - list.size);
      for (int k = 0; k < taken; ++k) add(chosen_[(row + k * (ties / taken)) % ties]);
    }
    list.floor = -threshold;
  }

  double least_listed(int row) const {
    const Shortlist& list = lists_[row];
    double least = kInfinity;
    for (int k = 0; k < list.size; ++k)
      least = std::min(least, list.costs[k] - g_[list.columns[k]]);
    return least;
  }

  double least_net(int row) {
    const double listed = least_listed(row);
    return listed <= lists_[row].floor ? listed : -score_row(row);
  }

  bool take_best(int row) {
    read(row);
    const Shortlist& list = lists_[row];
    const double least = least_listed(row);
    for (int k = 0; k < list.size; ++k) {
      const int j = list.columns[k];
      if (columns_[j].owner >= 0 || list.costs[k] - g_[j] > least) continue;
      columns_[j].owner = row, columns_[j].owner_cost = list.costs[k], column_of_[row] = j;
      return true;
    }
    return false;
  }

  void push(Stop stop) {
    queue_.push_back(stop);
    std::push_heap(queue_.begin(), queue_.end());
  }

  void offer(int row, int j, T cost, double base) {
    const double length = base + (cost - g_[j]);
    Column& column = columns_[j];
    if (!(length < std::min(column.length, shortest_))) return;
    if (column.length == kInfinity) touched_.push_back(j);
    column.length = length, column.origin = row, column.origin_cost = cost;
    if (column.owner >= 0) return push({length, j});
    shortest_ = length, end_ = j;
  }

  void offer_list(int row, double base) {
    const Shortlist& list = lists_[row];
    for (int k = 0; k < list.size; ++k) offer(row, list.columns[k], list.costs[k], base);
    bases_[row] = base;
    if (base + list.floor < shortest_) push({base + list.floor, ~row});
  }

  // A fresh list may reach further. If it does not, the whole row is offered.
  void offer_rest(int row) {
    ++rereads_;
    const double floor = lists_[row].floor, base = bases_[row];
    read(row);
    if (lists_[row].floor > floor) return offer_list(row, base);
    const int count = select(base - shortest_);
    for (int k = 0; k < count; ++k) offer(row, chosen_[k], costs_[row][chosen_[k]], base);
  }

  bool augment(int free_row) {
    shortest_ = kInfinity;
    queue_.clear(), touched_.clear(), settled_.clear();
    offer_list(free_row, 0);
    while (!queue_.empty() && queue_.front().length < shortest_) {
      std::pop_heap(queue_.begin(), queue_.end());
      const Stop stop = queue_.back();
      queue_.pop_back();
      if (stop.place < 0) {
        offer_rest(~stop.place);
      } else if (Column& column = columns_[stop.place]; column.length == stop.length) {
        column.length = -kInfinity;
        settled_.push_back(stop);
        offer_list(column.owner, stop.length - (column.owner_cost - g_[stop.place]));
      }
    }
    if (!std::isfinite(shortest_)) return false;
    for (const Stop& stop : settled_) g_[stop.place] -= shortest_ - stop.length;
    steps_ += std::ssize(settled_);
    for (int j = end_; j >= 0;) {
      Column& column = columns_[j];
      column.owner = column.origin, column.owner_cost = column.origin_cost;
      j = std::exchange(column_of_[column.owner], j);
    }
    for (const int j : touched_) columns_[j].length = kInfinity;
    return true;
  }

  const ScoreKernels<double>& kernels_ = score_kernels<double>();
  const CostRows<T> costs_;
  const int n_, width_;
  const bool warm_;
  Vector g_;
  Aligned<Shortlist> lists_;
  std::vector<Column> columns_;
  std::vector<int> column_of_;
  Aligned<double> scores_;
  Aligned<int> chosen_;
  std::int64_t steps_ = 0, rereads_ = 0;

  // The present search.
  std::vector<Stop> queue_, settled_;
  std::vector<int> touched_;
  Vector bases_ = Vector(n_);
  double shortest_ = kInfinity;  // of the paths to a free column so far
  int end_ = -1;
};

}  // namespace

template <class T>
std::optional<Matching> assign_by_shortlists(const CostRows<T>& costs, View start,
                                             const Context& context) {
  return ShortlistAssignment<T>(costs, start).solve(context);
}
template std::optional<Matching> assign_by_shortlists(const CostRows<float>&, View, const Context&);
template std::optional<Matching> assign_by_shortlists(const CostRows<double>&, View,
                                                      const Context&);

}  // namespace monge
