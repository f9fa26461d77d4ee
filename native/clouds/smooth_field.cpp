#include "clouds/smooth_field.hpp"

#include <algorithm>

#include "kernels/field.hpp"
#include "support/sums.hpp"

namespace monge {
namespace {

// Coefficients by coordinate and then by function, which is how the kernels read them.
using Coefficients = Aligned<float>;

double inner(const Coefficients& a, const Coefficients& b) {
  return add_up(a.size(), [&](std::size_t i) { return a[i] * b[i]; });
}

BasisRows<float> padded(const Basis& basis) {
  return {basis.values, std::size_t(round_up(int(basis.n_points), kFieldPadding)),
          basis.n_functions, basis.stride};
}

// The matches of each point, summed: a move u costs uᵀ S u − 2 pullᵀ u. In the kernels' rows.
struct Springs {
  Aligned<float> stiffness, pulls;
  Point3 diagonal{};
};

Springs springs_of(std::span<const Match> matches, double sliding, std::size_t n_points) {
  Springs springs{Aligned<float>(6 * n_points), Aligned<float>(3 * n_points)};
  std::ranges::fill(springs.stiffness, 0.0f), std::ranges::fill(springs.pulls, 0.0f);
  Point3 diagonal{};
  for (const auto& [point, offset, normal, weight] : matches) {
    const double height = dot(normal, offset);
    for (int a = 0; a < 3; ++a) {
      const double own = weight * (normal[a] * normal[a] + sliding);
      diagonal[a] += own;
      springs.stiffness[a * n_points + point] += float(own);
      springs.stiffness[(3 + a) * n_points + point] +=
          float(weight * normal[(a + 1) % 3] * normal[(a + 2) % 3]);
      springs.pulls[a * n_points + point] +=
          float(weight * (height * normal[a] + sliding * offset[a]));
    }
  }
  springs.diagonal = diagonal;
  return springs;
}

}  // namespace

Aligned<float> evaluate_field(const Basis& basis, std::span<const Point3> coefficients) {
  const BasisRows<float> rows = padded(basis);
  Coefficients single(3 * rows.n_functions), sums(3 * rows.n_points);
  for (std::size_t k = 0; k < rows.n_functions; ++k) {
    for (int a = 0; a < 3; ++a) single[a * rows.n_functions + k] = float(coefficients[k][a]);
  }
  field_kernels<float>().evaluate(rows, single.data(), sums.data());
  return sums;
}

std::vector<Point3> relax_field(const Basis& basis, std::span<const Match> matches, double sliding,
                                View penalties, std::span<const Point3> strain, int steps) {
  const auto& kernels = field_kernels<float>();
  const BasisRows<float> rows = padded(basis);
  const std::size_t width = basis.n_functions, size = 3 * width;
  const Springs springs = springs_of(matches, sliding, rows.n_points);
  Coefficients change(size, 0), residual(size), scaled(size), direction(size, 0), image(size);
  Coefficients stiff(size), yielding(size);
  for (std::size_t a = 0, i = 0; a < 3; ++a) {
    for (std::size_t k = 0; k < width; ++k, ++i) {
      residual[i] = float(-penalties[k] * strain[k][a]);
      stiff[i] = float(penalties[k]);
      yielding[i] = float(1 / (springs.diagonal[a] + penalties[k]));
    }
  }
  kernels.project(rows, springs.pulls.data(), residual.data());

  double last = kInfinity;
  for (int step = 0; step < steps; ++step) {
    for (std::size_t i = 0; i < size; ++i) scaled[i] = residual[i] * yielding[i];
    const double progress = inner(residual, scaled);
    const auto kept = float(progress / last);
    for (std::size_t i = 0; i < size; ++i) {
      direction[i] = scaled[i] + kept * direction[i];
      image[i] = stiff[i] * direction[i];
    }
    kernels.resist(rows, springs.stiffness.data(), direction.data(), image.data());
    const double curvature = inner(direction, image);
    if (!(curvature > 0 && progress > 0)) break;
    const auto length = float(progress / curvature);
    for (std::size_t i = 0; i < size; ++i) {
      change[i] += length * direction[i];
      residual[i] -= length * image[i];
    }
    last = progress;
  }
  std::vector<Point3> changes(width);
  for (std::size_t k = 0; k < width; ++k)
    changes[k] = {change[k], change[width + k], change[2 * width + k]};
  return changes;
}

}  // namespace monge
