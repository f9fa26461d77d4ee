#include "geometry/points.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/sums.hpp"

namespace monge {
namespace {

// (point - origin) * factor, in blocks of [dim][block] points.
template <class T>
Aligned<T> pack(const PointSet& points, int block, View origin, double factor) {
  const int dim = points.dim;
  Aligned<T> packed(std::size_t(round_up(points.size, block)) * dim, T(0));
  for (int first = 0; first < points.size; first += block) {
    T* target = &packed[std::size_t(first) * dim];
    for (int i = 0; i < std::min(block, points.size - first); ++i) {
      const double* point = points[first + i];
      for (int k = 0; k < dim; ++k) target[k * block + i] = T((point[k] - origin[k]) * factor);
    }
  }
  return packed;
}

template <class T>
class PointScores final : public Scores<T> {
 public:
  PointScores(const PointGeometry& geometry, View bias, double scale, Formula formula)
      : formula_(formula),
        dim_(geometry.x->dim),
        exponent_(T(geometry.metric.exponent)),
        bias_(round_up(geometry.columns, kPanel), T(-kInfinity)) {
    this->shift.assign(geometry.rows, 0.0);
    if (formula == Formula::dot) {
      prepare_products(*geometry.x, *geometry.y, bias, scale);
    } else {
      prepare_differences(geometry, bias, scale);
    }
  }

  void fill(int row, int column, int width, T* tile, T* peaks) const override {
    kernels_.fill({formula_, dim_, width, scale_, exponent_, &x_[std::size_t(row) * dim_],
                   &y_[std::size_t(column) * dim_], &bias_[column]},
                  tile, peaks);
  }

 private:
  static constexpr double kRounding = std::numeric_limits<T>::epsilon() / 2;

  // With each cloud about its own mean, all of |x - y|^2 but a small product belongs to a row or
  // to a column, and is computed here in double.
  void prepare_products(const PointSet& x, const PointSet& y, View bias, double scale) {
    const double factor = std::sqrt(2 * scale);
    x_ = pack<T>(x, kTileRows, x.mean, factor);
    y_ = pack<T>(y, kPanel, y.mean, factor);
    const double between = squared_distance(x.mean.data(), y.mean.data(), dim_);
    Vector terms(y.size);
    for (int j = 0; j < y.size; ++j) {
      terms[j] = bias[j] - scale * (squared_distance(y[j], x.mean.data(), dim_) - between);
    }
    const auto [middle, half_range] = store_centered(terms);
    for (int i = 0; i < x.size; ++i) {
      this->shift[i] = middle - scale * squared_distance(x[i], y.mean.data(), dim_);
    }
    const double reach = std::sqrt(between) + x.radius + y.radius;
    this->error = (dim_ + 3) * (kRounding * (half_range + 2 * scale * x.radius * y.radius) +
                                0x1p-52 * (std::abs(middle) + scale * reach * reach));
    this->typical_error = this->error / (dim_ + 3) * (0.3 + std::sqrt(dim_) / 24);
  }

  void prepare_differences(const PointGeometry& geometry, View bias, double scale) {
    const PointSet &x = *geometry.x, &y = *geometry.y;
    if constexpr (sizeof(T) == sizeof(double)) {
      const Vector origin(dim_, 0.0);
      x_ = pack<T>(x, kTileRows, origin, 1);
      y_ = pack<T>(y, kPanel, origin, 1);
      scale_ = scale;
      std::copy(bias.begin(), bias.end(), bias_.begin());
    } else {
      const double reach = std::max(
          std::sqrt(squared_distance(x.mean.data(), y.mean.data(), dim_)) + x.radius + y.radius,
          1e-150);
      x_ = pack<T>(x, kTileRows, y.mean, 1 / reach);
      y_ = pack<T>(y, kPanel, y.mean, 1 / reach);
      const double largest = scale * std::pow(reach, geometry.metric.exponent);
      scale_ = T(largest);
      const auto [middle, half_range] = store_centered(bias);
      this->shift.assign(x.size, middle);
      const double lengthening = formula_ == Formula::cityblock ? std::sqrt(dim_) : 1;
      this->error = kRounding * (2 * half_range + (dim_ + 6) * lengthening * largest) +
                    0x1p-52 * std::abs(middle);
      this->typical_error = this->error / (dim_ + 6);
    }
  }

  // Stores the terms less the middle of their finite range; returns that and half the range.
  std::pair<double, double> store_centered(View terms) {
    double low = kInfinity, high = -kInfinity;
    for (const double term : terms) {
      if (term > -kInfinity) low = std::min(low, term), high = std::max(high, term);
    }
    if (low > high) return {0, 0};
    const double middle = low / 2 + high / 2;
    for (std::size_t j = 0; j < terms.size(); ++j) bias_[j] = T(terms[j] - middle);
    return {middle, high - middle};
  }

  const ScoreKernels<T>& kernels_ = score_kernels<T>();
  Formula formula_;
  int dim_;
  T scale_ = 1, exponent_;
  Aligned<T> x_, y_, bias_;
};

}  // namespace

PointSet::PointSet(Vector values, int dim)
    : coordinates(std::move(values)), dim(dim), size(int(coordinates.size() / dim)), mean(dim) {
  const double share = 1.0 / size;
  for (int i = 0; i < size; ++i) {
    for (int k = 0; k < dim; ++k) mean[k] += (*this)[i][k] * share;
  }
  for (int i = 0; i < size; ++i) {
    radius = std::max(radius, squared_distance((*this)[i], mean.data(), dim));
  }
  radius = std::sqrt(radius);
}

PointSetPtr PointSet::subset(std::span<const int> indices) const {
  Vector picked(indices.size() * dim);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    std::copy_n((*this)[indices[i]], dim, &picked[i * dim]);
  }
  return std::make_shared<PointSet>(std::move(picked), dim);
}

double Metric::of_length(double length) const {
  if (exponent == 1) return length;
  return std::min(std::pow(length, exponent), std::ldexp(1.0, kLargestPower));
}

double Metric::of_squared(double squared) const {
  if (formula == Formula::sqeuclidean) return squared;
  return formula == Formula::euclidean ? std::sqrt(squared)
                                       : Metric{formula, exponent / 2}.of_length(squared);
}

double PointGeometry::cost(int row, int column) const {
  const double *p = (*x)[row], *q = (*y)[column];
  if (metric.formula == Formula::cityblock || metric.formula == Formula::cityblock_power) {
    const auto gap = [&](int k) { return std::abs(p[k] - q[k]); };
    return metric.of_length(x->dim == 2 ? gap(0) + gap(1) : add_up(x->dim, gap));
  }
  const double squared = squared_distance(p, q, x->dim);
  if (metric.formula != Formula::great_circle) return metric.of_squared(squared);
  const double chord = std::sqrt(squared);
  const double other =
      std::sqrt(add_up(x->dim, [&](int k) { return (p[k] + q[k]) * (p[k] + q[k]); }));
  const double angle = 4 * std::atan(std::min(chord, other) / (std::max(chord, other) + 2));
  return metric.of_length(chord <= other ? angle : std::numbers::pi - angle);
}

GeometryPtr PointGeometry::between(PointSetPtr from, PointSetPtr to) const {
  return std::make_shared<PointGeometry>(std::move(from), std::move(to), metric);
}

GeometryPtr PointGeometry::transposed() const { return between(y, x); }

GeometryPtr PointGeometry::subset(std::span<const int> rows, std::span<const int> columns) const {
  return between(x->subset(rows), y->subset(columns));
}

std::unique_ptr<Scores<float>> PointGeometry::float_scores(View bias, double scale) const {
  using enum Formula;
  if (metric.formula == power || metric.formula == cityblock_power ||
      metric.formula == great_circle)
    return nullptr;
  const Formula formula = metric.formula == sqeuclidean ? dot : metric.formula;
  return std::make_unique<PointScores<float>>(*this, bias, scale, formula);
}

std::unique_ptr<Scores<double>> PointGeometry::double_scores(View bias, double scale,
                                                             double tolerance) const {
  if (metric.formula == Formula::sqeuclidean && tolerance > 0) {
    auto products = std::make_unique<PointScores<double>>(*this, bias, scale, Formula::dot);
    if (products->error <= tolerance) return products;
  }
  return std::make_unique<PointScores<double>>(*this, bias, scale, metric.formula);
}

double PointGeometry::cost_unit() const {
  const double unit = std::pow(x->radius + y->radius, metric.exponent);
  return unit > 1e-290 ? unit : 1;
}

}  // namespace monge
