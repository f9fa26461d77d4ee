#include "exact/tables/table_simplex.hpp"

#include <cmath>
#include <utility>

namespace monge {
namespace {

constexpr int kMostPivotsPerNode = 60;

// The nodes are the columns, the table's padding, and then the rows. Besides its parent, each knows
// the steps at which a walk around the tree enters and leaves it. Hanging a subtree elsewhere, by
// another of its nodes, only shifts three runs of that walk. So a pivot renumbers and reprices with
// vector instructions, and follows links along its cycle alone.
class TableSimplex {
 public:
  TableSimplex(const CostTable& costs, TableBasis& basis)
      : costs_(costs),
        n_(costs.rows),
        m_(costs.columns),
        first_row_(costs.width),
        nodes_(round_up(first_row_ + n_, kStepsInLine)),
        parents_(basis.parents),
        cycle_(nodes_),
        flows_(basis.flows),
        steps_(basis.steps),
        potentials_(nodes_, 0.0),
        signs_(nodes_, 1.0) {
    std::fill_n(signs_.begin(), first_row_, -1.0);
  }

  std::optional<LevelSolution> solve(const Level& level, View start, const Context& context) {
    if (parents_.empty() && !fill_greedily(level, start)) return std::nullopt;
    const int block = std::clamp(int(3 * std::sqrt(n_ * m_) + 200) / costs_.width, 1, n_);
    // The second round starts from potentials without the rounding that the first has piled up.
    for (bool moving = true; moving;) {
      const double bound = -0x1p-49 * refresh();
      const std::int64_t before = pivots_;
      for (int row = 0, clean = 0; clean < n_;) {
        const int rows = std::min(block, n_ - row);
        const Pair pair =
            kernels_.least_pair(costs_[row], rows, costs_.width, f() + row, g(), bound);
        clean = pair.row < 0 ? clean + rows : 0;
        if (pair.row >= 0) {
          if (!pivot(first_row_ + row + pair.row, pair.column, pair.reduced)) break;
          if (++pivots_ > kMostPivotsPerNode * (n_ + m_)) return std::nullopt;
          if (pivots_ % 1024 == 0) context.poll();
        }
        row = row + rows < n_ ? row + rows : 0;
      }
      moving = pivots_ > before;
    }
    return read_solution();
  }

 private:
  double* f() { return &potentials_[first_row_]; }
  double* g() { return potentials_.data(); }
  Step& entry(int node) { return steps_[node]; }
  Step& exit(int node) { return steps_[nodes_ + node]; }
  bool is_row(int node) const { return node >= first_row_; }
  bool holds(int top, int node) {
    return unsigned(entry(node) - entry(top)) < unsigned(exit(top) - entry(top));
  }
  double cost_to_parent(int node) const {
    const auto [column, row] = std::minmax(node, parents_[node]);
    return costs_[row - first_row_][column];
  }

  // Each row in turn takes its cheapest columns. Every shipment finishes one node, which hangs from
  // the other; the last column left is the root.
  bool fill_greedily(const Level& level, View start) {
    parents_.assign(nodes_, -1), flows_.assign(nodes_, 0), steps_.assign(2 * nodes_, -1);
    Aligned<double> open(first_row_, 0.0);
    std::ranges::copy(start, open.begin());
    std::vector<Mass> demands = level.b;
    std::vector<int> finished, spans(nodes_, 2);
    finished.reserve(nodes_);
    const auto hang = [&](int node, int parent, Mass flow) {
      parents_[node] = parent, flows_[node] = flow;
      spans[parent] += spans[node];
      finished.push_back(node);
    };
    int columns_left = m_, column = 0;
    for (int i = 0; i < n_; ++i) {
      for (Mass supply = level.a[i];;) {
        column =
            kernels_.least_pair(costs_[i], 1, costs_.width, f() + i, open.data(), kInfinity).column;
        if (column < 0) return false;
        Mass& demand = demands[column];
        if (columns_left == 1 || (i + 1 < n_ && supply < demand)) {
          hang(first_row_ + i, column, supply);
          demand -= supply;
          break;
        }
        hang(column, first_row_ + i, demand);
        supply = std::max<Mass>(supply - demand, 0);
        open[column] = -kInfinity;
        --columns_left;
      }
    }
    // Parents were finished after their children, so this numbers them first.
    entry(column) = 0, exit(column) = 1;
    for (auto node = finished.rbegin(); node != finished.rend(); ++node) {
      Step& next = exit(parents_[*node]);
      entry(*node) = next, exit(*node) = Step(next + 1);
      next += spans[*node];
    }
    return true;
  }

  // All but the root, with parents before their children.
  std::vector<int> descendants() {
    std::vector<int> order(2 * (n_ + m_), -1);
    for (int node = 0; node < nodes_; ++node) {
      if (parents_[node] >= 0) order[entry(node)] = node;
    }
    int count = 0;
    for (const int node : order) order[count] = node, count += node >= 0;
    order.resize(count);
    return order;
  }

  // Computes the potentials from the tree, and returns the largest magnitude among them.
  double refresh() {
    const std::vector<int> order = descendants();
    double largest = potentials_[parents_[order[0]]] = 0;
    for (const int node : order) {
      potentials_[node] = cost_to_parent(node) - potentials_[parents_[node]];
      largest = std::max(largest, std::abs(potentials_[node]));
    }
    return largest;
  }

  // Flow goes down from the apex to the row, on to the column and back up. Of the pairs that run
  // empty the last on that way leaves, which keeps runs of idle pivots short. Returns false if the
  // pair was in the tree already, which only rounding can cause.
  bool pivot(int row, int column, double reduced) {
    if (parents_[row] == column || parents_[column] == row) return false;
    Mass moved = std::numeric_limits<Mass>::max();
    int leaving = -1, apex = row, length = 0;
    for (bool shrinks = true; !holds(apex, column); apex = parents_[apex], shrinks = !shrinks) {
      const bool tighter = shrinks & (flows_[apex] < moved);
      moved = tighter ? flows_[apex] : moved, leaving = tighter ? apex : leaving;
      cycle_[length++] = apex;
    }
    const int rows_side = length;
    for (int node = column; node != apex; node = parents_[node]) {
      const bool tighter = !is_row(node) & (flows_[node] <= moved);
      moved = tighter ? flows_[node] : moved, leaving = tighter ? node : leaving;
      cycle_[length++] = node;
    }
    for (int k = 0; k < length; ++k) {
      flows_[cycle_[k]] += is_row(cycle_[k]) == (k < rows_side) ? -moved : moved;
    }
    const int inner = is_row(leaving) ? row : column;
    kernels_.shift_subtree(steps_.data(), nodes_, entry(leaving), exit(leaving), signs_.data(),
                           signs_[inner] * reduced, potentials_.data());
    rehang(leaving, inner, row + column - inner, moved);
    return true;
  }

  // Cuts off the subtree of `top`, and hangs it by its `node` from `parent`.
  void rehang(int top, int node, int parent, Mass flow) {
    const int first = entry(top), last = exit(top), span = last - first + 1;
    const int turn = entry(node), joint = entry(parent);
    // The subtree's walk now begins just after `joint`, with what followed `turn`.
    int enter = joint + 1 - (joint < first ? 0 : span), leave = enter + span - 1;
    const Step head = Step(leave - 1 - turn), tail = Step(enter - turn);
    const auto splice = [](auto... values) { return Splice{Step(values)...}; };
    kernels_.splice(steps_.data(), 2 * nodes_,
                    joint < first ? splice(joint, first, turn, last, span, head, tail)
                                  : splice(first, turn, last, joint, head, tail, -span));
    // Along the stem, each link passes to its other end, from which it is walked the other way.
    for (;;) {
      const int above = std::exchange(parents_[node], parent);
      const int entered = std::exchange(entry(node), Step(enter));
      enter = std::exchange(exit(node), Step(leave)), leave = entered;
      flow = std::exchange(flows_[node], flow);
      if (node == top) return;
      parent = std::exchange(node, above);
    }
  }

  LevelSolution read_solution() {
    LevelSolution solution;
    solution.pivots = pivots_;
    solution.duals.g.assign(g(), g() + m_);
    solution.duals.f.resize(n_);
    kernels_.row_minima(costs_[0], n_, costs_.width, g(), solution.duals.f.data());
    solution.shipments.reserve(n_ + m_);
    for (int node = 0; node < nodes_; ++node) {
      if (flows_[node] == 0) continue;
      const auto [column, row] = std::minmax(node, parents_[node]);
      solution.shipments.push_back({row - first_row_, column, flows_[node], cost_to_parent(node)});
    }
    return solution;
  }

  const PathKernels<double>& kernels_ = path_kernels<double>();
  const CostTable& costs_;
  const int n_, m_, first_row_, nodes_;
  std::vector<int>& parents_;
  std::vector<int> cycle_;
  std::vector<Mass>& flows_;
  Aligned<Step>& steps_;
  Aligned<double> potentials_;
  Aligned<double> signs_;  // a shift raises the potentials of rows and lowers those of columns
  std::int64_t pivots_ = 0;
};

}  // namespace

std::optional<LevelSolution> pivot_on_table(const CostTable& costs, const Level& level, View start,
                                            TableBasis& basis, const Context& context) {
  if (2 * (costs.rows + costs.columns) > std::numeric_limits<Step>::max()) return std::nullopt;
  return TableSimplex(costs, basis).solve(level, start, context);
}

}  // namespace monge
