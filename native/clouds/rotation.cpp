#include "clouds/rotation.hpp"

#include <cmath>
#include <optional>
#include <utility>

namespace monge {
namespace {

using Quaternion = std::array<double, 4>;
using Matrix4 = std::array<Quaternion, 4>;

// Jacobi's method converges quadratically, in about four sweeps at this size.
constexpr int kMostSweeps = 30;

// The unit eigenvector of a symmetric matrix with the largest eigenvalue.
Quaternion leading_eigenvector(Matrix4 m) {
  Matrix4 vectors{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
  double negligible = 0;
  for (const Quaternion& row : m) {
    for (const double entry : row) negligible += 1e-17 * std::abs(entry);
  }
  bool turned = true;
  for (int sweep = 0; turned && sweep < kMostSweeps; ++sweep) {
    turned = false;
    for (int p = 0; p < 3; ++p) {
      for (int q = p + 1; q < 4; ++q) {
        if (std::abs(m[p][q]) <= negligible) continue;
        turned = true;
        const double cot = (m[q][q] - m[p][p]) / (2 * m[p][q]);
        const double tan = std::copysign(1.0, cot) / (std::abs(cot) + std::sqrt(cot * cot + 1));
        const double cos = 1 / std::sqrt(tan * tan + 1), sin = tan * cos;
        const auto turn = [=](double& a, double& b) {
          const double old = a;
          a = cos * a - sin * b;
          b = sin * old + cos * b;
        };
        for (int k = 0; k < 4; ++k) turn(m[p][k], m[q][k]);
        for (int k = 0; k < 4; ++k) turn(m[k][p], m[k][q]);
        for (int k = 0; k < 4; ++k) turn(vectors[p][k], vectors[q][k]);
        m[p][q] = m[q][p] = 0;
      }
    }
  }
  int best = 0;
  for (int k = 1; k < 4; ++k) best = m[k][k] > m[best][best] ? k : best;
  return vectors[best];
}

// <R, m> is a quadratic form in the unit quaternion of R (Horn, 1987).
Matrix3 spatial_rotation(const Matrix3& m) {
  const double trace = m[0][0] + m[1][1] + m[2][2];
  const double wx = m[2][1] - m[1][2], wy = m[0][2] - m[2][0], wz = m[1][0] - m[0][1];
  const double xy = m[0][1] + m[1][0], xz = m[0][2] + m[2][0], yz = m[1][2] + m[2][1];
  const auto [w, x, y, z] = leading_eigenvector({{{trace, wx, wy, wz},
                                                  {wx, 2 * m[0][0] - trace, xy, xz},
                                                  {wy, xy, 2 * m[1][1] - trace, yz},
                                                  {wz, xz, yz, 2 * m[2][2] - trace}}});
  return {{{1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)},
           {2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)},
           {2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)}}};
}

Matrix3 planar_rotation(const Matrix3& m) {
  const double angle = std::atan2(m[1][0] - m[0][1], m[0][0] + m[1][1]);
  const double cos = std::cos(angle), sin = std::sin(angle);
  return {{{cos, -sin, 0}, {sin, cos, 0}, {0, 0, 1}}};
}

double determinant(const Matrix3& m) { return dot(m[0], cross(m[1], m[2])); }

double squared_norm(const Matrix3& m) {
  return dot(m[0], m[0]) + dot(m[1], m[1]) + dot(m[2], m[2]);
}

// The polar factor by Newton's method (Higham, 1986), which is quicker than an eigenvector. It is
// the best rotation only for a matrix that is neither mirrored nor nearly flat.
std::optional<Matrix3> polar_rotation(Matrix3 m) {
  bool is_near = false;
  for (int step = 0; step < kMostSweeps; ++step) {
    const Matrix3 cofactors{cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])};
    const double own = squared_norm(m), other = squared_norm(cofactors);
    const double volume = dot(m[0], cofactors[0]);
    if (!(own > 1e-60 && volume > 0 && volume * volume > 1e-10 * own * own * own)) break;
    // The mean of the matrix and its inverse transpose, both brought to the norm of a rotation.
    const double first = std::sqrt(0.75 / own), second = std::sqrt(0.75 / other);
    for (int k = 0; k < 3; ++k) m[k] = plus(plus({}, first, m[k]), second, cofactors[k]);
    // The two norms fit the volume only for a multiple of a rotation, and near one two more steps
    // are exact.
    if (own * other < (9 + 1e-9) * volume * volume && std::exchange(is_near, true)) return m;
  }
  return std::nullopt;
}

Matrix3 best_rotation(const Matrix3& m, int dim) {
  if (dim == 2) return planar_rotation(m);
  const std::optional<Matrix3> polar = polar_rotation(m);
  return polar ? *polar : spatial_rotation(m);
}

}  // namespace

Matrix3 procrustes(const Matrix3& overlap, const Matrix3& like, int dim) {
  const Matrix3 hand{{{determinant(like) < 0 ? -1.0 : 1.0, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  return product(best_rotation(product(overlap, hand), dim), hand);
}

}  // namespace monge
