// A whole Gibbs matrix in memory.
#pragma once

#include "entropic/sums/sweep.hpp"
#include "support/recycling.hpp"

namespace monge {

// Entries are held relative to their row's largest.
template <class T>
class Stored {
 public:
  // Smaller entries are dropped. The factors of a product may span `kRange` bits: then what was
  // dropped stays negligible, and no product is a subnormal number, which would be slow.
  static constexpr T kDepth = sizeof(T) == 4 ? 80 : 600, kRange = sizeof(T) == 4 ? 40 : 400;

  Stored(const Scores<T>& scores, const Geometry& geometry, const Context& context)
      : stride_(round_up(geometry.columns, kPanel)),
        entries_(stride_ * geometry.rows),
        peaks_(geometry.rows, -kInfinity) {
    for_each_band(geometry, context, [&](Band band) {
      for_each_stretch(scores, band, geometry.columns, [&](const Stretch<T>& s) {
        std::copy_n(s.scores, s.width, &entries_[s.row * stride_ + s.column]);
        peaks_[s.row] = std::max<double>(peaks_[s.row], s.peak);
      });
      for (int i = band.begin; i < band.end; ++i) {
        gibbs_kernels<T>().raise(&entries_[i * stride_], stride_, T(peaks_[i]), -kDepth);
        peaks_[i] += scores.shift[i];
      }
    });
  }

  // Of the matrix with its columns times `factors` and 2^level. Without a rule, the rows alone.
  Sweep sweep(View factors, double level, const RowRule* rule, const Context& context) const {
    const GibbsKernels<T>& kernels = gibbs_kernels<T>();
    Aligned<T> vector(stride_, T(0));
    std::ranges::copy(factors, vector.begin());
    const int rows = int(peaks_.size()), width = int(stride_);
    Sweep result{Vector(rows), {}};
    result.columns = sum_over_bands<T>(
        rows, rule ? int(factors.size()) : 1, entries_.size(), context, [&](Band band, T* columns) {
          for (int row = band.begin; row < band.end; row += kTileRows) {
            const int height = std::min(kTileRows, band.end - row);
            T sums[kTileRows];
            kernels.multiply(&entries_[row * stride_], stride_, height, vector.data(), width, sums);
            std::copy_n(sums, height, &result.log_row_sums[row]);
            if (!rule) continue;
            for (int r = 0; r < height; ++r)
              sums[r] = T(rule->factor(row + r, sums[r], peaks_[row + r] + level));
            kernels.add_rows(&entries_[row * stride_], stride_, height, sums, width, columns);
          }
        });
    return finish_sweep(std::move(result), peaks_, factors, level, rule);
  }

  RowMeans row_means(View factors, double level, View values, int channels,
                     const Context& context) const {
    // A line for each channel, and one of the factors alone for the sum itself.
    Aligned<T> lines(stride_ * (channels + 1), T(0));
    for (std::size_t j = 0; j < factors.size(); ++j) {
      for (int k = 0; k < channels; ++k)
        lines[k * stride_ + j] = T(factors[j] * values[j * channels + k]);
      lines[channels * stride_ + j] = T(factors[j]);
    }
    const std::size_t rows = peaks_.size();
    RowMeans result{Vector(rows * channels, 0.0), Vector(rows)};
    const std::size_t bands = (rows + kBandRows - 1) / kBandRows;
    context.parallel_for(bands, double(entries_.size()) * channels / 4, [&](std::size_t band) {
      Aligned<T> products(channels + 1);
      for (std::size_t i = band * kBandRows; i < std::min(rows, (band + 1) * kBandRows); ++i) {
        gibbs_kernels<T>().multiply(lines.data(), stride_, channels + 1, &entries_[i * stride_],
                                    int(stride_), products.data());
        const double sum = products[channels];
        result.log_sums[i] = peaks_[i] + level + std::log2(sum);
        for (int k = 0; k < channels && sum > 0; ++k)
          result.means[i * channels + k] = products[k] / sum;
      }
    });
    return result;
  }

 private:
  std::size_t stride_;
  Recycled<T> entries_;
  Vector peaks_;
};

}  // namespace monge
