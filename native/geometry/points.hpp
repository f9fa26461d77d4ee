// Costs computed on demand from two sets of points.
#pragma once

#include "geometry/geometry.hpp"
#include "kernels/scores.hpp"
#include "support/sums.hpp"

namespace monge {

inline double squared_distance(const double* p, const double* q, int dim) {
  const auto square = [&](int k) { return (p[k] - q[k]) * (p[k] - q[k]); };
  if (dim == 2) return square(0) + square(1);
  if (dim == 3) return square(0) + square(1) + square(2);
  return add_up(dim, square);
}

struct PointSet {
  PointSet(Vector coordinates, int dim);
  const double* operator[](int index) const { return &coordinates[std::size_t(index) * dim]; }
  std::shared_ptr<const PointSet> subset(std::span<const int> indices) const;

  Vector coordinates;
  int dim, size;
  Vector mean;
  double radius = 0;  // the greatest distance from the mean
};

struct Metric {
  double of_length(double length) const;
  // For the formulas that depend on the Euclidean distance alone.
  double of_squared(double squared) const;

  Formula formula;  // any but Formula::dot
  double exponent;  // the power of the distance that the cost is
};

class PointGeometry : public Geometry {
 public:
  PointGeometry(PointSetPtr x, PointSetPtr y, Metric metric)
      : Geometry(x->size, y->size), x(std::move(x)), y(std::move(y)), metric(metric) {}

  const PointSetPtr x, y;
  const Metric metric;

  double cost(int row, int column) const override;
  GeometryPtr transposed() const override;
  GeometryPtr subset(std::span<const int> rows, std::span<const int> columns) const override;
  std::unique_ptr<Scores<float>> float_scores(View bias, double scale) const override;
  std::unique_ptr<Scores<double>> double_scores(View bias, double scale,
                                                double tolerance) const override;
  PointSetPtr row_points() const override { return x; }
  PointSetPtr column_points() const override { return y; }
  GeometryPtr between(PointSetPtr from, PointSetPtr to) const override;
  int dimension() const override { return x->dim; }
  bool never_negative() const override { return true; }
  bool symmetric() const override { return x->coordinates == y->coordinates; }
  bool squares() const override { return metric.formula == Formula::sqeuclidean; }
  bool convex_on_line() const override { return x->dim == 1 && metric.exponent >= 1; }
  double cost_unit() const override;
  double work_per_pair() const override { return 1 + x->dim / 4.0; }
};

}  // namespace monge
