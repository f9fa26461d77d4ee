// The inner products of wide points, a block of columns at a time.
#pragma once

#include <algorithm>

#include "kernels/panels.hpp"
#include "kernels/products.hpp"
#include "support/recycling.hpp"

namespace monge {

// Centred points in the type in which they are multiplied, and zeros up to a `multiple` of points.
template <class T>
struct Prepared {
  Prepared(int count, int multiple, int dim)
      : length(round_up(dim, kPointPadding / sizeof(T))),
        // An odd number of cache lines keeps a strip's points from competing for the same sets.
        stride((length * sizeof(T) / 64 | 1) * 64 / sizeof(T)),
        coordinates(round_up(count, multiple) * stride),
        norms(count),
        steps(count, 1.0),
        errors(count) {
    std::fill(coordinates.begin() + count * stride, coordinates.end(), T(0));
  }
  T* operator[](int index) { return &coordinates[index * stride]; }
  const T* operator[](int index) const { return &coordinates[index * stride]; }
  int padded_count() const { return int(coordinates.size() / stride); }

  int length;
  std::size_t stride;
  Recycled<T> coordinates;
  Vector norms;          // squared
  Vector steps, errors;  // as in Rounded
};

// Multiplies the rows' points by those of `block` columns or fewer, padded to a `multiple`.
template <class T>
class Multiplier {
 public:
  Multiplier(const Prepared<T>& x, int columns) : x_(x), in_panels_(repays_panels(x, columns)) {
    const int run = in_panels_ ? 3 * kPanelPoints : 8;
    multiple = in_panels_ ? kPanelPoints : kStripColumns;
    block = std::max(run, std::min(int(kBlockBytes / (x.stride * sizeof(T))), 256) / run * run);
  }

  // Calls take(first row, products), with a line of y.padded_count() for each of kStripRows rows.
  template <class Take>
  void for_each_strip(const Prepared<T>& y, Take take) const {
    const int rows = x_.padded_count(), width = y.padded_count(), length = x_.length;
    Aligned<double> products(kStripRows * width);
    const auto for_each = [&](auto multiply) {
      for (int top = 0; top < rows; top += kStripRows) {
        multiply(top, x_[(top + kStripRows) % rows]);
        take(top, products.data());
      }
    };
    if constexpr (std::is_floating_point_v<T>) {
      if (in_panels_) {
        const PanelKernels<T>& kernels = panel_kernels<T>();
        const Vector excesses = excesses_of(y);
        Recycled<T> panels(std::size_t(width) * length);
        kernels.arrange(y[0], y.stride, width, length, panels.data());
        return for_each([&](int top, const T* next) {
          kernels.multiply({x_[top], x_.stride, &excesses_[top]}, next, panels.data(),
                           excesses.data(), width, length, products.data());
        });
      }
    }
    for_each([&](int top, const T* next) {
      strip_kernels<T>().multiply(x_[top], next, y[0], width, length, x_.stride, products.data());
    });
  }

  int block, multiple;

 private:
  static constexpr int kBlockBytes = 320'000;  // of the columns, which stay in the second cache

  // Many rows must share the rearranging, and very long panels would leave the cache. The
  // baseline's instructions take too long to fill a vector with one number.
  static bool repays_panels(const Prepared<T>& x, int columns) {
    return std::is_floating_point_v<T> && instruction_set_index() > 0 && x.padded_count() >= 240 &&
           columns >= 3 * kPanelPoints && x.length <= 4000;
  }

  Vector excesses_of(const Prepared<T>& points) const {
    if constexpr (std::is_floating_point_v<T>) {
      const auto excess = panel_kernels<T>().excess;
      if (in_panels_)
        return tabulate(points.padded_count(), [&](int i) { return excess(points[i], x_.length); });
    }
    return {};
  }

  const Prepared<T>& x_;
  bool in_panels_;
  Vector excesses_ = excesses_of(x_);
};

}  // namespace monge
