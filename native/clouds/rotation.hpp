// Orthogonal matrices in space. Those of the plane are the ones that fix the third axis.
#pragma once

#include <array>
#include <cmath>

namespace monge {

using Point3 = std::array<double, 3>;
using Matrix3 = std::array<Point3, 3>;

inline double dot(const Point3& a, const Point3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline Point3 plus(const Point3& a, double factor, const Point3& b) {
  return {a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
}

// Of unit length, or zero.
inline Point3 direction(const Point3& v) {
  const double factor = 1 / std::sqrt(dot(v, v) + 1e-60);
  return {factor * v[0], factor * v[1], factor * v[2]};
}

inline Point3 cross(const Point3& a, const Point3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline Point3 times(const Matrix3& m, const Point3& p) {
  return {dot(m[0], p), dot(m[1], p), dot(m[2], p)};
}

inline Matrix3 transposed(const Matrix3& m) {
  return {{{m[0][0], m[1][0], m[2][0]}, {m[0][1], m[1][1], m[2][1]}, {m[0][2], m[1][2], m[2][2]}}};
}

inline Matrix3 product(const Matrix3& a, const Matrix3& b) {
  const Matrix3 columns = transposed(b);
  return {times(columns, a[0]), times(columns, a[1]), times(columns, a[2])};
}

// The orthogonal Q in `dim` dimensions, of the same hand as `like`, that maximises <Q, overlap>.
Matrix3 procrustes(const Matrix3& overlap, const Matrix3& like, int dim);

}  // namespace monge
