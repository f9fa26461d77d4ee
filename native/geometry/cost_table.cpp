#include "geometry/cost_table.hpp"

#include <cmath>

#include "geometry/tiles.hpp"
#include "support/sums.hpp"

namespace monge {
namespace {

constexpr int kSampledRows = 24;

template <class T>
void column_means(const CostRows<T>& costs, int step, double* __restrict means) {
  std::fill_n(means, costs.columns, 0.0);
  const double share = 1.0 / ((costs.rows + step - 1) / step);
  for (int i = 0; i < costs.rows; i += step) {
    const T* row = costs[i];
    for (int j = 0; j < costs.columns; ++j) means[j] += share * row[j];
  }
}

template <class T>
double scatter(const T* values, int count) {
  const double mean = add_up(count, [&](int j) { return values[j]; }) / count;
  return add_up(count, [&](int j) { return (values[j] - mean) * (values[j] - mean); });
}

// An analysis of variance on a few rows. It says no if they hold an infinity.
template <class T>
bool columns_differ(const CostRows<T>& costs, double* scratch) {
  const int step = costs.rows / kSampledRows, sampled = (costs.rows + step - 1) / step;
  column_means(costs, step, scratch);
  double within = 0;
  int measured = 0;
  for (int i = 0; i < costs.rows; i += 4 * step, ++measured)
    within += scatter(costs[i], costs.columns);
  const double by_chance = within / measured / sampled;
  return scatter(scratch, costs.columns) > by_chance * (1.2 + 6 / std::sqrt(costs.columns));
}

}  // namespace

CostTable::CostTable(int rows, int columns)
    : rows(rows),
      columns(columns),
      width(round_up(columns, kLine)),
      costs_(std::size_t(rows) * width) {
  for (int i = 0; i < rows; ++i) std::fill_n((*this)[i] + width - kLine, kLine, kInfinity);
}

CostTable::CostTable(const Geometry& geometry, const Context& context)
    : CostTable(geometry.rows, geometry.columns) {
  if (const double* costs = geometry.double_rows()) {
    load(costs);
  } else if (const float* costs = geometry.float_rows()) {
    load(costs);
  } else {
    const auto scores = geometry.double_scores(Vector(columns, 0.0), 1, 0);
    for_each_band(geometry, context, [&](Band band) {
      for_each_stretch(*scores, band, columns, [&](const Stretch<double>& s) {
        std::transform(s.scores, s.scores + std::min(s.width, columns - s.column),
                       (*this)[s.row] + s.column, [](double score) { return 0 - score; });
      });
    });
  }
}

template <class T>
void guess_potentials(const CostRows<T>& costs, double* g) {
  if (costs.rows < 2 * kSampledRows || columns_differ(costs, g)) {
    column_means(costs, 1, g);
    if (std::isfinite(total({g, std::size_t(costs.columns)}))) return;
  }
  std::fill_n(g, costs.columns, 0.0);
}
template void guess_potentials(const CostRows<float>&, double*);
template void guess_potentials(const CostRows<double>&, double*);

template <class T>
void raise_potentials(const CostRows<T>& costs, double* g, double* scratch) {
  const DenseKernels<T>& kernels = dense_kernels<T>();
  std::fill_n(scratch, costs.columns, kInfinity);
  for (int i = 0; i < costs.rows; ++i) {
    kernels.lower_room(costs[i], kernels.least_net(costs[i], g, costs.columns), costs.columns,
                       scratch);
  }
  if (std::isfinite(total({scratch, std::size_t(costs.columns)})))
    std::copy_n(scratch, costs.columns, g);
}
template void raise_potentials(const CostRows<float>&, double*, double*);
template void raise_potentials(const CostRows<double>&, double*, double*);

}  // namespace monge
