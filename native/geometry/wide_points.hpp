// Powers of the distance between points with so many coordinates that a matrix product, done once,
// is quicker than computing each cost when it is needed.
#pragma once

#include <optional>

#include "geometry/points.hpp"
#include "support/context.hpp"

namespace monge {

struct WrittenFloats {
  double error;    // how far a cost is typically off, at most
  double largest;  // a bound on the costs
};

class WideGeometry : public Geometry {
 public:
  using Geometry::Geometry;

  const WideGeometry* wide() const final { return this; }

  // Each writes a row-major matrix. Pairs so close that the product would lose their digits are
  // measured directly, so the doubles are as good as those of cost().
  virtual void write_costs(double* costs, const Context& context) const = 0;
  // Returns nothing if the error would be over `allowed`.
  virtual std::optional<WrittenFloats> write_floats(float* costs, double allowed,
                                                    const Context& context) const = 0;
  // Proved bounds within about 3e-4 of the typical cost, at a quarter of the work. Returns
  // false if the points are too large or too small for them.
  virtual bool write_lower_bounds(double* bounds, const Context& context) const = 0;
};

// Reads the points in place, so they must outlive the geometry. The metric must be a power of the
// Euclidean distance.
template <class T>
GeometryPtr wide_geometry(const T* x, const T* y, int rows, int columns, int dim, Metric metric);

}  // namespace monge
