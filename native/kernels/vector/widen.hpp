// Reading and writing either precision as doubles.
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

inline void store_doubles(double* target, Vec<double> v) { store(target, v); }

inline void store_doubles(float* target, Vec<double> v) {
  typedef float Half __attribute__((vector_size(kVectorBytes / 2)));
  const Half narrowed = __builtin_convertvector(v, Half);
  __builtin_memcpy(target, &narrowed, sizeof narrowed);
}

}  // namespace monge::MONGE_ISA
