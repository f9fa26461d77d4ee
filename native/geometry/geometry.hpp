// The cost of every pair of a row and a column, however it is held or computed.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "support/arrays.hpp"

namespace monge {

// The scores bias[j] - scale * cost(i, j), a tile at a time. A barred pair scores minus infinity.
template <class T>
class Scores {
 public:
  virtual ~Scores() = default;
  // Fills tile[kTileRows][kTileColumns] from (row, column) on, and finds each row's largest.
  // `width` is a whole number of panels.
  virtual void fill(int row, int column, int width, T* tile, T* peaks) const = 0;

  Vector shift;      // The tile leaves out this constant of each row.
  double error = 0;  // A bound on rounding, beyond that of the plain formula in double.
  double typical_error = 0;
};

struct SparseRows {
  std::vector<std::size_t> starts{0};
  std::vector<int> columns;
  Vector values;
};

struct PointSet;
using PointSetPtr = std::shared_ptr<const PointSet>;

class Geometry;
class GridGeometry;
class WideGeometry;
using GeometryPtr = std::shared_ptr<const Geometry>;

class Geometry {
 public:
  Geometry(int rows, int columns) : rows(rows), columns(columns) {}
  virtual ~Geometry() = default;

  const int rows, columns;

  // Infinity where the pair is barred.
  virtual double cost(int row, int column) const = 0;
  virtual GeometryPtr transposed() const = 0;
  virtual GeometryPtr subset(std::span<const int> rows, std::span<const int> columns) const = 0;

  // A geometry either lists its allowed pairs or offers scores.
  virtual const SparseRows* listed() const { return nullptr; }
  // Null where single precision would not help.
  virtual std::unique_ptr<Scores<float>> float_scores(View, double) const { return nullptr; }
  // May trade rounding error of up to `tolerance` for speed.
  virtual std::unique_ptr<Scores<double>> double_scores(View /*bias*/, double /*scale*/,
                                                        double /*tolerance*/) const {
    return nullptr;
  }

  // Where the rows and the columns lie. Null if the costs do not come from positions.
  virtual PointSetPtr row_points() const { return nullptr; }
  virtual PointSetPtr column_points() const { return nullptr; }
  // The same cost between other points, such as the centres of clusters; null without positions.
  virtual GeometryPtr between(PointSetPtr, PointSetPtr) const { return nullptr; }
  // The coordinates of a position, or 0 without positions.
  virtual int dimension() const { return 0; }
  // Not null if the cost is a sum over the axes of two arrays.
  virtual const GridGeometry* grid() const { return nullptr; }
  // Not null if the costs are to be computed all at once, as a matrix product.
  virtual const WideGeometry* wide() const { return nullptr; }
  // Each of these may say no when it does not know.
  virtual bool never_negative() const { return false; }
  virtual bool symmetric() const { return false; }
  // Whether the cost is the squared distance between the positions.
  virtual bool squares() const { return false; }
  // Whether the points lie on a line and the cost is convex, so that their order is optimal.
  virtual bool convex_on_line() const { return false; }
  // The costs, if they lie in memory in this precision, one whole row after another.
  virtual const float* float_rows() const { return nullptr; }
  virtual const double* double_rows() const { return nullptr; }

  // The size of the differences between costs, where it is known: single precision needs it.
  virtual double cost_unit() const { return 1; }
  // Operations to compute one cost.
  virtual double work_per_pair() const { return 1; }
  double work() const {
    return listed() ? 8.0 * listed()->values.size() : work_per_pair() * rows * columns;
  }
};

}  // namespace monge
