#include "entropic/sums/gibbs.hpp"

#include <cmath>

#include "entropic/nearby/nearby.hpp"
#include "entropic/sums/separable.hpp"
#include "entropic/sums/sweep.hpp"
#include "entropic/sums/truncated.hpp"
#include "geometry/tiles.hpp"

namespace monge {
namespace {

// Stretches this far below a row's peak so far add nothing that its precision could hold.
template <class T>
constexpr T kNegligible = std::numeric_limits<T>::digits + 24;

// Each row's sum, relative to its largest score so far.
template <class T>
struct RunningSum {
  T peak = -std::numeric_limits<T>::max();
  double total = 0;

  bool ignores(T stretch_peak) const {
    return !(stretch_peak > peak - kNegligible<T>) && stretch_peak != peak;
  }
  // Returns the factor by which what was summed before shrinks.
  double raise_peak(T stretch_peak) {
    if (stretch_peak <= peak) return 1;
    const double factor = total > 0 ? std::exp2(double(peak) - stretch_peak) : 0;
    total *= factor;
    peak = stretch_peak;
    return factor;
  }
  double log(double shift) const {
    return total > 0 ? shift + peak + std::log2(total) : -kInfinity;
  }
};

template <class T>
Vector stream_sums(const Scores<T>& scores, const Geometry& geometry, const Context& context) {
  const GibbsKernels<T>& kernels = gibbs_kernels<T>();
  Vector log_sums(geometry.rows);
  for_each_band(geometry, context, [&](Band band) {
    RunningSum<T> sums[kBandRows];
    for_each_stretch(scores, band, geometry.columns, [&](const Stretch<T>& s) {
      RunningSum<T>& sum = sums[s.row - band.begin];
      if (sum.ignores(s.peak)) return;
      sum.raise_peak(s.peak);
      sum.total += kernels.sum_powers(s.scores, s.width, sum.peak);
    });
    for (int i = band.begin; i < band.end; ++i)
      log_sums[i] = sums[i - band.begin].log(scores.shift[i]);
  });
  return log_sums;
}

template <class T>
RowMeans stream_means(const Scores<T>& scores, const Geometry& geometry, View values, int channels,
                      const Context& context) {
  const GibbsKernels<T>& kernels = gibbs_kernels<T>();
  // A line for each channel, and one of ones for the sum itself.
  const std::size_t stride = round_up(geometry.columns, kPanel);
  Aligned<T> lines(stride * (channels + 1), T(0));
  for (std::size_t j = 0; j < std::size_t(geometry.columns); ++j) {
    for (int k = 0; k < channels; ++k) lines[k * stride + j] = T(values[j * channels + k]);
    lines[channels * stride + j] = 1;
  }
  RowMeans result{Vector(std::size_t(geometry.rows) * channels, 0.0), Vector(geometry.rows)};
  for_each_band(geometry, context, [&](Band band) {
    RunningSum<T> sums[kBandRows];
    Aligned<T> products(channels + 1);
    for_each_stretch(scores, band, geometry.columns, [&](const Stretch<T>& s) {
      RunningSum<T>& sum = sums[s.row - band.begin];
      if (sum.ignores(s.peak)) return;
      const double shrink = sum.raise_peak(s.peak);
      kernels.raise(s.scores, s.width, sum.peak, sizeof(T) == 4 ? -60 : -500);
      kernels.multiply(&lines[s.column], stride, channels + 1, s.scores, s.width, products.data());
      double* totals = result.means.data() + std::size_t(s.row) * channels;
      for (int k = 0; k < channels; ++k) totals[k] = totals[k] * shrink + products[k];
      sum.total += products[channels];
    });
    for (int i = band.begin; i < band.end; ++i) {
      const RunningSum<T>& sum = sums[i - band.begin];
      result.log_sums[i] = sum.log(scores.shift[i]);
      for (int k = 0; k < channels && sum.total > 0; ++k)
        result.means[std::size_t(i) * channels + k] /= sum.total;
    }
  });
  return result;
}

RowMeans listed_means(const Gibbs& gibbs, View values, int channels, const Context& context) {
  const Truncated matrix = Truncated::of_listed(gibbs, context);
  const int n = gibbs.geometry.rows, m = gibbs.geometry.columns;
  Vector line(m, 1.0);
  RowMeans result{Vector(std::size_t(n) * channels, 0.0),
                  matrix.sweep(line, 0, nullptr, context).log_row_sums};
  for (int k = 0; k < channels; ++k) {
    for (int j = 0; j < m; ++j) line[j] = values[std::size_t(j) * channels + k];
    context.poll();
    for (int i = 0; i < n; ++i) {
      const Truncated::Row row = matrix[i];
      if (!row.values.empty())
        result.means[std::size_t(i) * channels + k] = dot(row, line.data()) / total(row.values);
    }
  }
  return result;
}

template <class Visit>
void for_each_listed_entry(const Gibbs& gibbs, View offsets, Visit visit) {
  const SparseRows& pairs = *gibbs.geometry.listed();
  for (int i = 0; i < gibbs.geometry.rows; ++i) {
    for (std::size_t e = pairs.starts[i]; e < pairs.starts[i + 1]; ++e) {
      const int j = pairs.columns[e];
      const double entry = std::exp2(gibbs.bias[j] - gibbs.scale * pairs.values[e] + offsets[i]);
      if (entry > 0) visit(i, j, entry, pairs.values[e]);
    }
  }
}

PlanSummary stream_summary(const Gibbs& gibbs, View offsets, const Context& context) {
  const Geometry& geometry = gibbs.geometry;
  const GibbsKernels<double>& kernels = gibbs_kernels<double>();
  // Without bias or scale, the scores are minus the costs themselves.
  const auto costs =
      geometry.double_scores(Vector(geometry.columns, 0.0), 1, gibbs.accuracy / gibbs.scale);
  Aligned<double> bias(round_up(geometry.columns, kPanel), -kInfinity);
  std::ranges::copy(gibbs.bias, bias.begin());
  Vector row_costs(geometry.rows, 0.0);
  PlanSummary summary{Vector(geometry.rows, 0.0), {}};
  summary.columns = sum_over_bands<double>(
      geometry.rows, geometry.columns, 2 * geometry.work(), context,
      [&](Band band, double* columns) {
        for_each_stretch(*costs, band, geometry.columns, [&](const Stretch<double>& s) {
          const double shift = costs->shift[s.row];
          const PlanSums sums =
              kernels.add_plan_row(s.scores, &bias[s.column], s.width, gibbs.scale,
                                   offsets[s.row] + gibbs.scale * shift, columns + s.column);
          summary.rows[s.row] += sums.mass;
          row_costs[s.row] -= sums.score + shift * sums.mass;
        });
      });
  for (const double cost : row_costs) summary.cost += cost;
  return summary;
}

}  // namespace

Vector log_row_sums(const Gibbs& gibbs, const Context& context) {
  if (const GridGeometry* grid = as_separable(gibbs.geometry)) {
    return Separable(*grid, gibbs.scale).log_row_sums(gibbs.bias, context);
  }
  if (gibbs.geometry.listed()) {
    return listed_means(gibbs, {}, 0, context).log_sums;
  }
  if (const auto nearby = NearbyPass::choose(gibbs))
    return nearby->sums(gibbs, false, context).log_sums;
  return with_scores(
      gibbs, [&](const auto& scores) { return stream_sums(scores, gibbs.geometry, context); });
}

RowMeans row_means(const Gibbs& gibbs, View values, int channels, const Context& context) {
  if (const GridGeometry* grid = as_separable(gibbs.geometry)) {
    return Separable(*grid, gibbs.scale).row_means(gibbs.bias, values, channels, context);
  }
  if (const auto nearby = NearbyPass::choose(gibbs, (1 + channels / 10.0) / (1 + 2 * channels))) {
    return nearby->means(gibbs, values, channels, context);
  }
  if (gibbs.geometry.listed()) return listed_means(gibbs, values, channels, context);
  return with_scores(gibbs, [&](const auto& scores) {
    return stream_means(scores, gibbs.geometry, values, channels, context);
  });
}

template <class T>
void write_dense(const Gibbs& gibbs, View offsets, T* matrix, const Context& context) {
  const Geometry& geometry = gibbs.geometry;
  const std::size_t m = geometry.columns;
  if (geometry.listed()) {
    std::fill_n(matrix, geometry.rows * m, T(0));
    return for_each_listed_entry(
        gibbs, offsets, [&](int i, int j, double entry, double) { matrix[i * m + j] = T(entry); });
  }
  const auto scores = geometry.double_scores(gibbs.bias, gibbs.scale, gibbs.accuracy);
  for_each_band(geometry, context, [&](Band band) {
    for_each_stretch(*scores, band, geometry.columns, [&](const Stretch<double>& s) {
      gibbs_kernels<double>().raise(s.scores, s.width, -(offsets[s.row] + scores->shift[s.row]),
                                    -kInfinity);
      std::copy_n(s.scores, std::min(s.width, geometry.columns - s.column),
                  matrix + s.row * m + s.column);
    });
  });
}
template void write_dense(const Gibbs&, View, float*, const Context&);
template void write_dense(const Gibbs&, View, double*, const Context&);

PlanSummary summarize(const Gibbs& gibbs, View offsets, double allowance, const Context& context) {
  if (const GridGeometry* grid = as_separable(gibbs.geometry)) {
    return summarize_grid(*grid, gibbs, offsets, context);
  }
  const Gibbs bounded{gibbs.geometry, gibbs.bias, gibbs.scale, allowance};
  if (const auto nearby = NearbyPass::choose(bounded, 0.4)) {
    if (auto summary = nearby->summarize(bounded, offsets, context)) return std::move(*summary);
  }
  if (!gibbs.geometry.listed()) return stream_summary(gibbs, offsets, context);
  PlanSummary summary{Vector(gibbs.geometry.rows, 0.0), Vector(gibbs.geometry.columns, 0.0)};
  for_each_listed_entry(gibbs, offsets, [&](int i, int j, double entry, double cost) {
    summary.rows[i] += entry;
    summary.columns[j] += entry;
    summary.cost += entry * cost;
  });
  return summary;
}

}  // namespace monge
