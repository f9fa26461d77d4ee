#include "entropic/anderson.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/gibbs.hpp"
#include "kernels/scores.hpp"

namespace monge {

Anderson::Anderson(View weights)
    : size_(weights.size()),
      stride_(round_up(int(size_), kPanel)),
      roots_(size_),
      residual_(stride_, 0.0),
      residual_steps_(kDepth * stride_),
      image_steps_(kDepth * stride_) {
  std::ranges::transform(weights, roots_.begin(), [](double weight) { return std::sqrt(weight); });
}

Vector Anderson::extrapolate(View point, View image) {
  const int slot = count_ % kDepth;
  double* __restrict residual_step = &residual_steps_[slot * stride_];
  for (std::size_t i = 0; i < size_; ++i) {
    const double residual = roots_[i] * (image[i] - point[i]);
    residual_step[i] = residual - residual_[i];
    residual_[i] = residual;
  }
  std::fill(residual_step + size_, residual_step + stride_, 0.0);
  if (primed_) {
    for (std::size_t i = 0; i < size_; ++i)
      image_steps_[slot * stride_ + i] = image[i] - last_image_[i];
    ++count_;
  }
  primed_ = true;
  last_image_.assign(image.begin(), image.end());
  Vector next = last_image_;
  const int used = std::min(count_, kDepth);
  if (used == 0) return next;

  const auto multiply = gibbs_kernels<double>().multiply;
  double weights[kDepth];
  multiply(residual_steps_.data(), stride_, used, residual_step, int(stride_), gram_[slot]);
  for (int k = 0; k < used; ++k) gram_[k][slot] = gram_[slot][k];
  multiply(residual_steps_.data(), stride_, used, residual_.data(), int(stride_), weights);

  // Least squares by elimination, with a small ridge because the steps are nearly dependent.
  double system[kDepth][kDepth];
  for (int k = 0; k < used; ++k) {
    std::copy_n(gram_[k], used, system[k]);
    system[k][k] = system[k][k] * (1 + 1e-8) + 1e-300;
  }
  for (int k = 0; k < used; ++k) {
    for (int row = k + 1; row < used; ++row) {
      const double factor = system[row][k] / system[k][k];
      for (int column = k; column < used; ++column)
        system[row][column] -= factor * system[k][column];
      weights[row] -= factor * weights[k];
    }
  }
  for (int k = used; k-- > 0;) {
    for (int column = k + 1; column < used; ++column)
      weights[k] -= system[k][column] * weights[column];
    weights[k] /= system[k][k];
    if (!(std::abs(weights[k]) < 1e12)) {
      forget();
      return next;
    }
  }
  for (int k = 0; k < used; ++k) {
    const double* step = &image_steps_[k * stride_];
    for (std::size_t i = 0; i < size_; ++i) next[i] -= weights[k] * step[i];
  }
  return next;
}

}  // namespace monge
