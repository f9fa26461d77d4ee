#include "geometry/extents.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense.hpp"
#include "support/arrays.hpp"

namespace monge {
namespace {

template <class T>
struct Box {
  Box(Reading<T> reading, std::size_t dim)
      // Short points are taken several at a time, to fill the vectors.
      : run(std::min(reading.count, 64 / dim + 1) * dim), lows(run), highs(run) {
    finite = dense_kernels<T>().bound(reading.points, reading.count * dim, run, lows.data(),
                                      highs.data(), reading.copy);
    for (std::size_t k = run; k-- > dim;) {
      lows[k - dim] = std::min(lows[k - dim], lows[k]);
      highs[k - dim] = std::max(highs[k - dim], highs[k]);
    }
  }

  std::size_t run;
  Aligned<T> lows, highs;
  bool finite;
};

}  // namespace

template <class T>
Extents extents_of(Reading<T> x, Reading<T> y, std::size_t dim) {
  const Box<T> p(x, dim), q(y, dim);
  if (!p.finite || !q.finite) return {std::nan(""), std::nan("")};
  Extents found{0, 0};
  for (std::size_t k = 0; k < dim; ++k) {
    const double own = std::max(double(p.highs[k]) - p.lows[k], double(q.highs[k]) - q.lows[k]);
    const double joint = double(std::max(p.highs[k], q.highs[k])) - std::min(p.lows[k], q.lows[k]);
    found = {std::max(found.own, own), std::max(found.joint, joint)};
  }
  return found;
}
template Extents extents_of(Reading<float>, Reading<float>, std::size_t);
template Extents extents_of(Reading<double>, Reading<double>, std::size_t);

}  // namespace monge
