// Kernels for the inner products of points with many coordinates.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/instruction_set.hpp"

namespace monge {

inline constexpr int kStripRows = 6, kStripColumns = 4;
// Prepared points are padded with zeros to a multiple of this many bytes.
inline constexpr int kPointPadding = 64;

// A point as `step` times a vector of 16-bit integers.
struct Rounded {
  double step;
  double error;  // a bound on the distance between the two
  double norm;   // squared, of the rounded point
};

// T is the type of the given coordinates.
template <class T>
struct ProductKernels {
  double (*squared_distance)(const T* p, const T* q, int dim);
  // Each writes point - center with its padding, and returns their squared distance.
  double (*center_in_double)(const T* point, const T* center, int dim, double* centered);
  double (*center_in_float)(const T* point, const T* center, int dim, float* centered);
  // The integers are so small that no lane of a product of two such points overflows 32 bits.
  Rounded (*center_and_round)(const T* point, const T* center, int dim, float* scratch,
                              std::int16_t* integers);
};

// T is the type of the prepared coordinates. Products of 16-bit integers are twice as quick as
// those of floats, and exact until their lanes are added up.
template <class T>
struct StripKernels {
  // products[r * columns + j] = x[r] . y[j] for kStripRows points x and `columns` points y, a
  // multiple of kStripColumns. Points are `length` long, and lie `stride` apart. The strip at
  // `next` is brought into the cache meanwhile.
  void (*multiply)(const T* x, const T* next, const T* y, int columns, int length,
                   std::size_t stride, double* products);
};

// T is the type of the costs.
template <class T>
struct SquareKernels {
  // Turns products into the squared distances norm + norms[j] - factor * steps[j] * products[j].
  // Returns whether all are over `share` of their two squared norms.
  bool (*from_products)(double* products, int count, double norm, double factor,
                        const double* norms, const double* steps, double share);
  // Turns the squared distances of rounded points into lower bounds on those of the points.
  void (*lower_squares)(double* squares, int count, double norm, double error, const double* norms,
                        const double* errors);
  void (*write_squares)(const double* squares, int count, T* costs);
  void (*write_roots)(const double* squares, int count, T* costs);
};

MONGE_DISPATCH(ProductKernels, product_kernels)
MONGE_DISPATCH(StripKernels, strip_kernels)
MONGE_DISPATCH(SquareKernels, square_kernels)

}  // namespace monge
