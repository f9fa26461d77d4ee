#include "graphs/conjugate_gradients.hpp"

#include <algorithm>
#include <array>

namespace monge::graphs {
namespace {

constexpr int kChunk = 4096;
constexpr int kWidest = 12;
constexpr int kLookAhead = 12;

// The columns are separate problems that share each reading of the graph.
template <int Width>
class Block {
  using Row = std::array<double, Width>;
  using Rows = std::vector<Row>;

 public:
  Block(const LinearSystem& system, const Context& context)
      : system_(system),
        context_(context),
        n_(system.graph.size()),
        solution_(n_),
        direction_(n_),
        product_(n_) {
    for (const Scale& scale : system.scales) residuals_.emplace_back(scale.inverse_diagonal.size());
  }

  bool solve(double* values, std::size_t stride, int used, double tolerance, int max_iterations) {
    for (int i = 0; i < n_; ++i) std::copy_n(values + i * stride, used, residuals_[0][i].begin());
    Row energy = advance({}), goal, previous{};
    for (int c = 0; c < Width; ++c) goal[c] = tolerance * tolerance * energy[c];
    const auto is_open = [&](int c) { return !(energy[c] <= goal[c]); };
    bool done = false;
    for (int iteration = 0; iteration < max_iterations; ++iteration) {
      context_.poll();
      Row turn{}, step{};
      done = true;
      for (int c = 0; c < Width; ++c) {
        done = done && !is_open(c);
        if (iteration && is_open(c)) turn[c] = energy[c] / previous[c];
      }
      if (done) break;
      update_direction(turn);
      const Row curvature = multiply();
      for (int c = 0; c < Width; ++c) step[c] = is_open(c) ? energy[c] / curvature[c] : 0;
      previous = energy;
      energy = advance(step);
    }
    for (int i = 0; i < n_; ++i) std::copy_n(solution_[i].begin(), used, values + i * stride);
    return done;
  }

 private:
  // Sums what task(node, sum) adds, in an order that does not depend on the threads.
  template <class Task>
  Row over_nodes(Task task) const {
    Rows sums((n_ + kChunk - 1) / kChunk);
    context_.parallel_for(sums.size(), 20.0 * n_ * Width, [&](std::size_t chunk) {
      Row sum{};
      const int first = int(chunk) * kChunk;
      for (int i = first; i < std::min(first + kChunk, n_); ++i) task(i, sum);
      sums[chunk] = sum;
    });
    Row total{};
    for (const Row& sum : sums) {
      for (int c = 0; c < Width; ++c) total[c] += sum[c];
    }
    return total;
  }

  Row multiply() {
    const std::int64_t last = std::ssize(system_.graph.neighbors) - 1;
    return over_nodes([&, this](int i, Row& curvature) {
      Row sum{};
      for (std::int64_t e = system_.graph.starts[i]; e < system_.graph.starts[i + 1]; ++e) {
        const Row& soon = direction_[system_.graph.neighbors[std::min(e + kLookAhead, last)]];
        __builtin_prefetch(&soon.front());
        __builtin_prefetch(&soon.back());
        const Row& other = direction_[system_.graph.neighbors[e]];
        const double weight = system_.graph.weights[e];
        for (int c = 0; c < Width; ++c) sum[c] += weight * other[c];
      }
      const Row own = direction_[i];
      for (int c = 0; c < Width; ++c) sum[c] = system_.diagonal[i] * own[c] - sum[c];
      for (int c = 0; c < Width; ++c) curvature[c] += sum[c] * own[c];
      product_[i] = sum;
    });
  }

  // Takes a step, and returns residual . preconditioned residual. The coarse scales are left
  // holding their part of the preconditioned residual.
  Row advance(const Row step) {
    Row energy = over_nodes([&, this](int i, Row& sum) {
      Row residual = residuals_[0][i], solution = solution_[i];
      const double inverse = system_.scales[0].inverse_diagonal[i];
      for (int c = 0; c < Width; ++c) {
        solution[c] += step[c] * direction_[i][c];
        residual[c] -= step[c] * product_[i][c];
        sum[c] += inverse * residual[c] * residual[c];
      }
      residuals_[0][i] = residual, solution_[i] = solution;
    });
    const std::size_t count = residuals_.size();
    for (std::size_t s = 1; s < count; ++s) {
      std::ranges::fill(residuals_[s], Row{});
      for (std::size_t i = 0; i < residuals_[s - 1].size(); ++i) {
        const Row part = residuals_[s - 1][i];
        Row& sum = residuals_[s][system_.scales[s - 1].groups[i]];
        for (int c = 0; c < Width; ++c) sum[c] += part[c];
      }
    }
    for (std::size_t s = count - 1; s > 0; --s) {
      for (std::size_t i = 0; i < residuals_[s].size(); ++i) {
        const Row coarse = from_coarser(s, i);
        const double inverse = system_.scales[s].inverse_diagonal[i];
        Row& row = residuals_[s][i];
        for (int c = 0; c < Width; ++c) {
          energy[c] += inverse * row[c] * row[c];
          row[c] = inverse * row[c] + coarse[c];
        }
      }
    }
    return energy;
  }

  Row from_coarser(std::size_t s, std::size_t i) const {
    return s + 1 < residuals_.size() ? residuals_[s + 1][system_.scales[s].groups[i]] : Row{};
  }

  void update_direction(const Row turn) {
    over_nodes([&, this](int i, Row&) {
      Row next = from_coarser(0, i);
      const double inverse = system_.scales[0].inverse_diagonal[i];
      for (int c = 0; c < Width; ++c) {
        next[c] += inverse * residuals_[0][i][c] + turn[c] * direction_[i][c];
      }
      direction_[i] = next;
    });
  }

  const LinearSystem& system_;
  const Context& context_;
  const int n_;
  Rows solution_, direction_, product_;
  std::vector<Rows> residuals_;  // on each scale
};

template <int Width = 1, class... Arguments>
bool solve_block(int used, const LinearSystem& system, const Context& context,
                 Arguments... arguments) {
  if constexpr (Width < kWidest) {
    if (used > Width) return solve_block<Width / 2 * 2 + 2>(used, system, context, arguments...);
  }
  return Block<Width>(system, context).solve(arguments...);
}

}  // namespace

bool conjugate_gradients(const LinearSystem& system, double* values, int width, double tolerance,
                         int max_iterations, const Context& context) {
  for (int first = 0; first < width; first += kWidest) {
    const int used = std::min(kWidest, width - first);
    if (!solve_block(used, system, context, values + first, width, used, tolerance, max_iterations))
      return false;
  }
  return true;
}

}  // namespace monge::graphs
