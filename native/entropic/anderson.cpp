#include "entropic/anderson.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/gibbs.hpp"
#include "kernels/scores.hpp"
#include "support/chunks.hpp"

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

Vector Anderson::extrapolate(View point, View image, const Context& context) {
  const int slot = count_ % kDepth;
  const bool has_step = std::exchange(primed_, true);
  count_ += has_step;
  const int used = std::min(count_, kDepth);
  last_image_.resize(size_);
  // For each chunk, the products of all steps with the new step and with the residual.
  Vector products(chunk_count(size_) * 2 * kDepth);
  for_each_chunk(size_, 4.0 * kDepth, context, [&](std::size_t begin, std::size_t end) {
    double* __restrict residual_step = &residual_steps_[slot * stride_];
    double* __restrict image_step = &image_steps_[slot * stride_];
    for (std::size_t i = begin; i < end; ++i) {
      const double residual = roots_[i] * (image[i] - point[i]);
      residual_step[i] = residual - std::exchange(residual_[i], residual);
      image_step[i] = image[i] - std::exchange(last_image_[i], image[i]);
    }
    const int width = round_up(int(end - begin), kPanel);
    std::fill(residual_step + end, residual_step + begin + width, 0.0);
    double* own = &products[begin / kChunk * 2 * kDepth];
    const auto multiply = gibbs_kernels<double>().multiply;
    multiply(&residual_steps_[begin], stride_, used, residual_step + begin, width, own);
    multiply(&residual_steps_[begin], stride_, used, &residual_[begin], width, own + kDepth);
  });
  Vector next = last_image_;
  if (used == 0) return next;
  for (std::size_t k = 2 * kDepth; k < products.size(); ++k)
    products[k % (2 * kDepth)] += products[k];
  for (int k = 0; k < used; ++k) gram_[k][slot] = gram_[slot][k] = products[k];
  double* weights = &products[kDepth];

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
  for_each_chunk(size_, 2.0 * used, context, [&](std::size_t begin, std::size_t end) {
    for (int k = 0; k < used; ++k) {
      const double *step = &image_steps_[k * stride_], weight = weights[k];
      for (std::size_t i = begin; i < end; ++i) next[i] -= weight * step[i];
    }
  });
  return next;
}

}  // namespace monge
