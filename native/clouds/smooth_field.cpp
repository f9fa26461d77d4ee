#include "clouds/smooth_field.hpp"

#include <array>
#include <numeric>

#include "kernels/field.hpp"

namespace monge {
namespace {

// Coefficients by coordinate and then by function, which is how the kernels read them.
using Coefficients = Aligned<float>;

double inner(const Coefficients& a, const Coefficients& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The matches of each point, summed: a move u costs uᵀ S u − 2 pullᵀ u.
struct Springs {
  std::vector<float> stiffness, pulls;
  std::array<double, 3> diagonal{};
};

Springs springs_of(std::span<const Match> matches, double sliding, std::size_t n_points) {
  Springs springs{std::vector<float>(9 * n_points), std::vector<float>(3 * n_points)};
  for (const auto& [point, offset, normal, weight] : matches) {
    for (int a = 0; a < 3; ++a) {
      const std::size_t row = 3 * point + a;
      for (int b = 0; b < 3; ++b) {
        const double entry = weight * (normal[a] * normal[b] + (a == b ? sliding : 0));
        springs.stiffness[3 * row + b] += float(entry);
        springs.pulls[row] += float(entry * offset[b]);
        if (a == b) springs.diagonal[a] += entry;
      }
    }
  }
  return springs;
}

}  // namespace

std::vector<Point3> evaluate_field(const Basis& basis, std::span<const Point3> coefficients) {
  const std::size_t width = basis.n_functions;
  Coefficients single(3 * width), sums(3 * basis.n_points, 0);
  for (std::size_t i = 0; i < single.size(); ++i) {
    single[i] = float(coefficients[i % width][i / width]);
  }
  field_kernels<float>().evaluate(basis.values, basis.n_points, width, basis.stride, single.data(),
                                  sums.data());
  std::vector<Point3> points(basis.n_points);
  for (std::size_t i = 0; i < sums.size(); ++i) points[i / 3][i % 3] = sums[i];
  return points;
}

std::vector<Point3> relax_field(const Basis& basis, std::span<const Match> matches, double sliding,
                                View penalties, std::span<const Point3> strain, int steps) {
  const auto& kernels = field_kernels<float>();
  const std::size_t width = basis.n_functions, size = 3 * width;
  const Springs springs = springs_of(matches, sliding, basis.n_points);
  Coefficients change(size, 0), residual(size, 0), scaled(size), direction(size, 0), image(size);
  kernels.project(basis.values, basis.n_points, width, basis.stride, springs.pulls.data(),
                  residual.data());
  for (std::size_t i = 0; i < size; ++i) {
    residual[i] -= float(penalties[i % width] * strain[i % width][i / width]);
  }

  const Vector stiff = tabulate(size, [&](std::size_t i) { return penalties[i % width]; });
  const Vector yielding =
      tabulate(size, [&](std::size_t i) { return 1 / (springs.diagonal[i / width] + stiff[i]); });

  double last = kInfinity;
  for (int step = 0; step < steps; ++step) {
    for (std::size_t i = 0; i < size; ++i) scaled[i] = float(residual[i] * yielding[i]);
    const double progress = inner(residual, scaled);
    for (std::size_t i = 0; i < size; ++i) {
      direction[i] = float(scaled[i] + progress / last * direction[i]);
      image[i] = float(stiff[i] * direction[i]);
    }
    kernels.resist(basis.values, basis.n_points, width, basis.stride, springs.stiffness.data(),
                   direction.data(), image.data());
    const double curvature = inner(direction, image);
    if (!(curvature > 0 && progress > 0)) break;
    for (std::size_t i = 0; i < size; ++i) {
      change[i] += float(progress / curvature * direction[i]);
      residual[i] -= float(progress / curvature * image[i]);
    }
    last = progress;
  }
  std::vector<Point3> rows(width);
  for (std::size_t i = 0; i < size; ++i) rows[i % width][i / width] = change[i];
  return rows;
}

}  // namespace monge
