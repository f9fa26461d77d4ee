#include "geometry/wide_points.hpp"

#include <algorithm>
#include <cmath>

#include "geometry/wide_products.hpp"
#include "support/scramble.hpp"

namespace monge {
namespace {

constexpr int kSampled = 16;
// A squared distance below this share of the two squared norms has lost too many digits.
constexpr double kCancelled = 1.0 / 16;

template <class In>
class WidePoints final : public WideGeometry {
 public:
  WidePoints(const In* x, const In* y, int rows, int columns, int dim, Metric metric)
      : WideGeometry(rows, columns), x_(x), y_(y), dim_(dim), metric_(metric), center_(dim) {
    // Any centre gives the right costs. One among the points keeps their digits.
    const int sampled = std::min(kSampled, 2 + std::min(rows, columns) / 8);
    const In share = In(0.5) / sampled;
    for (int k = 0; k < sampled; ++k) {
      const In *p = row(int(1.0 * rows * k / sampled)),
               *q = column(int(1.0 * columns * k / sampled));
      for (int c = 0; c < dim; ++c) center_[c] += share * p[c] + share * q[c];
    }
  }

  double cost(int i, int j) const override {
    return metric_.of_squared(kernels_.squared_distance(row(i), column(j), dim_));
  }
  GeometryPtr transposed() const override {
    return wide_geometry(y_, x_, columns, rows, dim_, metric_);
  }
  GeometryPtr subset(std::span<const int> kept_rows,
                     std::span<const int> kept_columns) const override {
    const auto copy = [&](const In* begin, const In* end) {
      return PointSet(Vector(begin, end), dim_);
    };
    return std::make_shared<PointGeometry>(copy(x_, row(rows)).subset(kept_rows),
                                           copy(y_, column(columns)).subset(kept_columns), metric_);
  }
  double work_per_pair() const override { return 8 + dim_ / 8.0; }

  void write_costs(double* costs, const Context& context) const override { write(costs, context); }

  // A few points mostly tell in advance whether the error will be allowed.
  std::optional<WrittenFloats> write_floats(float* costs, double allowed,
                                            const Context& context) const override {
    if (!(float_error(sampled_reach(x_, rows) + sampled_reach(y_, columns)) <= allowed))
      return std::nullopt;
    const double reach = write(costs, context);
    if (!(float_error(reach) <= allowed)) return std::nullopt;
    const double error = std::max(float_error(reach), 2 * sampled_error(costs));
    if (!(error <= allowed)) return std::nullopt;
    return WrittenFloats{error, metric_.of_squared(2.01 * reach)};
  }

  bool write_lower_bounds(double* bounds, const Context& context) const override {
    Prepared<std::int16_t> x = prepare<std::int16_t>(x_, rows, kStripRows, context);
    if (!fits_float(std::ranges::max(x.norms))) return false;
    std::atomic<bool> usable = true;
    multiply(x, context, [&](int i, int first, std::span<double> squares, const auto& y, bool) {
      if (i == 0 && !fits_float(std::ranges::max(y.norms) + x.norms[0])) usable = false;
      square_kernels<double>().lower_squares(squares.data(), int(squares.size()), x.norms[i],
                                             x.errors[i], y.norms.data(), y.errors.data());
      store(squares, bounds, i, first);
    });
    return usable;
  }

 private:
  static bool fits_float(double squared) { return squared > 1e-20 && squared < 1e30; }
  const In* row(int i) const { return x_ + std::size_t(i) * dim_; }
  const In* column(int j) const { return y_ + std::size_t(j) * dim_; }

  // A reach is a squared distance from the centre, or the sum of each side's largest.
  double sampled_reach(const In* points, int count) const {
    double reach = 0;
    for (std::size_t i = 0; i < std::size_t(count); i += count / kSampled + 1) {
      reach = std::max(reach, kernels_.squared_distance(points + i * dim_, center_.data(), dim_));
    }
    return reach;
  }

  double float_error(double reach) const {
    if (!fits_float(reach) || metric_.exponent < 1 || metric_.exponent > 2) return kInfinity;
    return 0x1p-23 * metric_.of_squared(reach) * (metric_.exponent == 2 ? 1 : 2);
  }

  // Where coordinates take few values, roundings add up instead of cancelling. That shows in the
  // nearest pairs, which carry the plan, or in pairs at large.
  double sampled_error(const float* costs) const {
    double nearest = 0, any = 0;
    for (int k = 0; k < kSampled; ++k) {
      const int i = int(scramble(k, 0) % rows);
      const float* line = costs + std::size_t(i) * columns;
      const auto error = [&](std::size_t j) { return std::abs(line[j] - cost(i, int(j))); };
      nearest += error(std::min_element(line, line + columns) - line);
      any += error(scramble(k, 1) % columns);
    }
    return std::max(nearest, any) / kSampled;
  }

  template <class T>
  Prepared<T> prepare(const In* points, int count, int multiple, const Context& context) const {
    Prepared<T> prepared(count, multiple, dim_);
    constexpr int kRun = 64;
    context.parallel_for((count + kRun - 1) / kRun, 1.0 * count * dim_, [&](std::size_t run) {
      Aligned<float> scratch(std::is_integral_v<T> ? prepared.length : 0);
      for (int i = int(run) * kRun; i < std::min(count, int(run + 1) * kRun); ++i) {
        const In* point = points + std::size_t(i) * dim_;
        double norm;
        if constexpr (std::is_same_v<T, double>) {
          norm = kernels_.center_in_double(point, center_.data(), dim_, prepared[i]);
        } else if constexpr (std::is_same_v<T, float>) {
          norm = kernels_.center_in_float(point, center_.data(), dim_, prepared[i]);
        } else {
          const Rounded rounded =
              kernels_.center_and_round(point, center_.data(), dim_, scratch.data(), prepared[i]);
          prepared.steps[i] = rounded.step, prepared.errors[i] = rounded.error, norm = rounded.norm;
        }
        prepared.norms[i] = std::isnan(norm) ? kInfinity : norm;
      }
    });
    return prepared;
  }

  // Calls take(row, first column, squared distances, those columns' points, whether none of them
  // has cancelled) until all are covered.
  template <class T, class Take>
  void multiply(Prepared<T>& x, const Context& context, Take take) const {
    const Multiplier<T> multiplier(x, columns);
    const int block = multiplier.block;
    const auto from_products = square_kernels<double>().from_products;
    context.parallel_for((columns + block - 1) / block, work(), [&](std::size_t index) {
      const int first = int(index) * block, count = std::min(block, columns - first);
      Prepared<T> y = prepare<T>(column(first), count, multiplier.multiple, context.serial());
      multiplier.for_each_strip(y, [&](int top, double* products) {
        for (int i = top; i < std::min(top + kStripRows, rows); ++i) {
          double* squares = products + (i - top) * y.padded_count();
          const bool sound = from_products(squares, count, x.norms[i], 2 * x.steps[i],
                                           y.norms.data(), y.steps.data(), kCancelled);
          take(i, first, std::span(squares, count), y, sound);
        }
      });
    });
  }

  // Returns the reach.
  template <class T>
  double write(T* costs, const Context& context) const {
    Vector reaches(columns);
    Prepared<T> x = prepare<T>(x_, rows, kStripRows, context);
    multiply(x, context,
             [&](int i, int first, std::span<double> squares, const auto& y, bool sound) {
               if (i == 0) std::ranges::copy(y.norms, &reaches[first]);
               for (std::size_t j = 0; j < squares.size() && !sound; ++j) {
                 if (squares[j] > kCancelled * (x.norms[i] + y.norms[j])) continue;
                 squares[j] = kernels_.squared_distance(row(i), column(first + int(j)), dim_);
               }
               store(squares, costs, i, first);
             });
    return std::ranges::max(x.norms) + std::ranges::max(reaches);
  }

  template <class T>
  void store(View squares, T* matrix, int i, int first) const {
    T* costs = matrix + std::size_t(i) * columns + first;
    // The next strip's place, which the hardware cannot foresee, arrives while it is multiplied.
    for (std::size_t j = 0; j < squares.size() && i + kStripRows < rows; j += 64 / sizeof(T))
      __builtin_prefetch(costs + std::size_t(kStripRows) * columns + j, 1, 2);
    if (metric_.formula == Formula::sqeuclidean) {
      square_kernels<T>().write_squares(squares.data(), int(squares.size()), costs);
    } else if (metric_.formula == Formula::euclidean) {
      square_kernels<T>().write_roots(squares.data(), int(squares.size()), costs);
    } else {
      std::ranges::transform(squares, costs,
                             [&](double squared) { return T(metric_.of_squared(squared)); });
    }
  }

  const ProductKernels<In>& kernels_ = product_kernels<In>();
  const In *x_, *y_;
  int dim_;
  Metric metric_;
  std::vector<In> center_;
};

}  // namespace

template <class T>
GeometryPtr wide_geometry(const T* x, const T* y, int rows, int columns, int dim, Metric metric) {
  return std::make_shared<WidePoints<T>>(x, y, rows, columns, dim, metric);
}
template GeometryPtr wide_geometry(const float*, const float*, int, int, int, Metric);
template GeometryPtr wide_geometry(const double*, const double*, int, int, int, Metric);

}  // namespace monge
