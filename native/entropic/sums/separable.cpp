#include "entropic/sums/separable.hpp"

#include <cmath>

#include "kernels/scores.hpp"

namespace monge {
namespace {

// Products more than kDepth bits below 1 are lost. A sum that is not well above that is done again
// in the log domain.
constexpr double kDepth = 1020, kTrusted = -950;
constexpr int kBlockLines = 16, kLongestAxis = 2048;

}  // namespace

const GridGeometry* as_separable(const Geometry& geometry) {
  const GridGeometry* grid = geometry.grid();
  if (!grid ||
      std::max(std::ranges::max(grid->source), std::ranges::max(grid->target)) > kLongestAxis) {
    return nullptr;
  }
  return grid;
}

Separable::Separable(const GridGeometry& grid, double scale) : scale_(scale) {
  for (std::size_t k = grid.source.size(); k-- > 0;) {
    const int from = grid.target[k], to = grid.source[k], width = round_up(to, kPanel);
    Aligned<double> kernel(std::size_t(from) * width);
    for (int j = 0; j < from; ++j) {
      for (int i = 0; i < width; ++i) kernel[j * width + i] = -scale * ((i - j) * (i - j));
    }
    gibbs_kernels<double>().raise(kernel.data(), kernel.size(), 0, -kDepth);
    axes_.push_back({from, to, std::move(kernel)});
  }
}

double Separable::work() const {
  double cells = 1, per_cell = 0;
  for (const Axis& axis : axes_) cells *= axis.to, per_cell += 30 + axis.from / 4.0;
  return cells * per_cell;
}

Vector Separable::log_row_sums(View bias, const Context& context) const {
  Vector values = contract(axes_[0], bias, context);
  for (std::size_t k = 1; k < axes_.size(); ++k) values = contract(axes_[k], values, context);
  return values;
}

Vector Separable::contract(const Axis& axis, View input, const Context& context) const {
  const GibbsKernels<double>& kernels = gibbs_kernels<double>();
  const std::size_t lines = input.size() / axis.from;
  const int width = round_up(axis.to, kPanel), length = round_up(axis.from, kPanel);
  Vector output(lines * axis.to);
  const double work = double(output.size()) * (30 + axis.from / 4.0);
  context.parallel_for((lines + kBlockLines - 1) / kBlockLines, work, [&](std::size_t block) {
    const std::size_t first = block * kBlockLines;
    const int count = int(std::min<std::size_t>(kBlockLines, lines - first));
    Aligned<double> factors(kBlockLines * axis.from, 0.0), sums(kBlockLines * width);
    Aligned<double> scratch(length, -kInfinity);
    double peaks[kBlockLines];
    for (int r = 0; r < count; ++r) {
      const double* line = &input[(first + r) * axis.from];
      std::copy_n(line, axis.from, scratch.data());
      peaks[r] = score_kernels<double>().peak(scratch.data(), length);
      std::copy_n(line, axis.from, &factors[r * axis.from]);
      kernels.raise(&factors[r * axis.from], axis.from, peaks[r], -kDepth);
    }
    kernels.multiply_matrices(factors.data(), axis.kernel.data(), axis.kernel.data(),
                              round_up(count, 4), axis.from, width, sums.data());
    kernels.logarithm(sums.data(), std::size_t(count) * width);
    for (int i = 0; i < axis.to; ++i) {
      for (int r = 0; r < count; ++r) {
        const double sum = sums[r * width + i];
        output[i * lines + first + r] =
            sum > kTrusted || peaks[r] == -kInfinity
                ? sum + peaks[r]
                : sum_directly(&input[(first + r) * axis.from], axis.from, i, scratch.data());
      }
    }
  });
  return output;
}

double Separable::sum_directly(const double* line, int length, int position,
                               double* scratch) const {
  for (int j = 0; j < length; ++j)
    scratch[j] = line[j] - scale_ * double(j - position) * double(j - position);
  const int width = round_up(length, kPanel);
  const double peak = score_kernels<double>().peak(scratch, width);
  return peak + std::log2(gibbs_kernels<double>().sum_powers(scratch, width, peak));
}

// The positive and the negative part of a channel each enter the bias as a logarithm.
RowMeans Separable::row_means(View bias, View values, int channels, const Context& context) const {
  RowMeans result{{}, log_row_sums(bias, context)};
  const std::size_t rows = result.log_sums.size();
  result.means.assign(rows * channels, 0.0);
  Vector part(bias.size());
  for (int k = 0; k < channels; ++k) {
    for (const double sign : {1.0, -1.0}) {
      for (std::size_t j = 0; j < part.size(); ++j) part[j] = sign * values[j * channels + k];
      if (std::ranges::max(part) <= 0) continue;
      take_logarithms(part);
      for (std::size_t j = 0; j < part.size(); ++j) part[j] += bias[j];
      const Vector sums = log_row_sums(part, context);
      for (std::size_t i = 0; i < rows; ++i) {
        result.means[i * channels + k] += sign * std::exp2(sums[i] - result.log_sums[i]);
      }
    }
  }
  return result;
}

// The cost follows from the marginals and from each row's mean target.
PlanSummary summarize_grid(const GridGeometry& grid, const Gibbs& gibbs, View offsets,
                           const Context& context) {
  const PointSet &x = *grid.x, &y = *grid.y;
  const RowMeans targets =
      Separable(grid, gibbs.scale).row_means(gibbs.bias, y.coordinates, y.dim, context);
  const GridGeometry back(grid.y, grid.x, grid.target, grid.source);
  PlanSummary summary{targets.log_sums,
                      Separable(back, gibbs.scale).log_row_sums(offsets, context)};
  for (int i = 0; i < x.size; ++i) summary.rows[i] += offsets[i];
  for (int j = 0; j < y.size; ++j) summary.columns[j] += gibbs.bias[j];
  exponentiate(summary.rows);
  exponentiate(summary.columns);
  for (std::size_t k = 0; k < std::size_t(x.dim); ++k) {
    for (int i = 0; i < x.size; ++i) {
      const double own = x[i][k] - y.mean[k], target = targets.means[i * x.dim + k] - y.mean[k];
      summary.cost += summary.rows[i] * own * (own - 2 * target);
    }
    for (int j = 0; j < y.size; ++j) {
      summary.cost += summary.columns[j] * (y[j][k] - y.mean[k]) * (y[j][k] - y.mean[k]);
    }
  }
  return summary;
}

}  // namespace monge
