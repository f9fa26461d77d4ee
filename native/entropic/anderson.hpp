// Anderson acceleration of a fixed-point iteration.
#pragma once

#include "support/arrays.hpp"
#include "support/context.hpp"

namespace monge {

class Anderson {
 public:
  // Residuals are compared in the Euclidean norm with these weights.
  explicit Anderson(View weights);

  // Given that the iteration maps `point` to `image`, the next point to try: the combination of
  // recent images whose residuals cancel best.
  Vector extrapolate(View point, View image, const Context& context);
  void forget() { count_ = 0, primed_ = false; }
  // Whether the last point came from more than its image.
  bool extrapolated() const { return count_ > 0; }

 private:
  static constexpr int kDepth = 12;

  std::size_t size_, stride_;
  Vector roots_, last_image_;
  Aligned<double> residual_, residual_steps_, image_steps_;
  double gram_[kDepth][kDepth];
  int count_ = 0;
  bool primed_ = false;
};

}  // namespace monge
