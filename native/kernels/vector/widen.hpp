// Reading either precision as doubles.
#pragma once

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {

inline Vec<double> load_doubles(const double* source) { return load(source); }

inline Vec<double> load_doubles(const float* source) {
  // GCC would convert a vector half by half.
#if defined(__AVX512F__)
  return _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(source));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
  return Vec<double>{source[0], source[1]};
#endif
}

}  // namespace monge::MONGE_ISA
