// Vectors as wide as the instruction set of this build, and the arithmetic that they lack.
//
// Files in this folder are compiled once per instruction set. They must instantiate no template or
// inline function from outside monge::MONGE_ISA (std::max, say): the linker keeps a single copy of
// those, which could be the one with instructions that the user's processor does not have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#if defined(__x86_64__)
// GCC 12 warns of the placeholder vectors in its own AVX-512 header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace monge::MONGE_ISA {

#if defined(__AVX512F__)
inline constexpr int kVectorBytes = 64;
#define MONGE_X86(operation) _mm512_##operation
#elif defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
#define MONGE_X86(operation) _mm256_##operation
#else
inline constexpr int kVectorBytes = 16;
#if defined(__x86_64__)
#define MONGE_X86(operation) _mm_##operation
#endif
#endif

template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(kVectorBytes)));
};
template <class T>
using Vec = typename VectorOf<T>::type;
template <class T>
inline constexpr int kLanes = kVectorBytes / sizeof(T);
template <class T>
inline constexpr bool kSingle = sizeof(T) == 4;
template <class T>
using Integer = std::conditional_t<kSingle<T>, std::int32_t, std::int64_t>;
template <class T>
inline constexpr T kLowest = -T(__builtin_inf());

template <class T>
inline Vec<T> load(const T* source) {
  Vec<T> v;
  __builtin_memcpy(&v, source, sizeof v);
  return v;
}

template <class T>
inline void store(T* target, Vec<T> v) {
  __builtin_memcpy(target, &v, sizeof v);
}

template <class T>
inline Vec<T> splat(T value) {
  return value - Vec<T>{};
}

// The first `count` lanes from memory and `rest` in the others.
template <class T>
inline Vec<T> load_first(const T* source, int count, T rest) {
  Vec<T> v = splat(rest);
  for (int lane = 0; lane < count; ++lane) v[lane] = source[lane];
  return v;
}

template <class T, class Function>
inline void transform(T* values, std::size_t count, Function function) {
  std::size_t j = 0;
  for (; j + kLanes<T> <= count; j += kLanes<T>) store(values + j, function(load(values + j)));
  if (j == count) return;
  const Vec<T> rest = function(load_first(values + j, int(count - j), T(1)));
  for (int lane = 0; j < count; ++j, ++lane) values[j] = rest[lane];
}

#ifdef MONGE_X86
inline Vec<float> max(Vec<float> a, Vec<float> b) { return MONGE_X86(max_ps)(a, b); }
inline Vec<double> max(Vec<double> a, Vec<double> b) { return MONGE_X86(max_pd)(a, b); }
inline Vec<float> sqrt(Vec<float> v) { return MONGE_X86(sqrt_ps)(v); }
inline Vec<double> sqrt(Vec<double> v) { return MONGE_X86(sqrt_pd)(v); }
#else
// Two instructions on NEON, whose own maximum would treat NaN otherwise than x86 does.
template <class V>
inline V max(V a, V b) {
  return a > b ? a : b;
}
#if defined(__aarch64__)
inline Vec<float> sqrt(Vec<float> v) { return vsqrtq_f32(v); }
inline Vec<double> sqrt(Vec<double> v) { return vsqrtq_f64(v); }
#else
template <class V>
inline V sqrt(V v) {
  for (unsigned lane = 0; lane < sizeof v / sizeof v[0]; ++lane) v[lane] = __builtin_sqrt(v[lane]);
  return v;
}
#endif
#endif

// While one exists, numbers too small to be normal count as 0. They would be slow on x86.
struct FlushSubnormals {
#ifdef MONGE_X86
  const unsigned saved = _mm_getcsr();
  FlushSubnormals() { _mm_setcsr(saved | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushSubnormals() { _mm_setcsr(saved); }
#else
  FlushSubnormals() {}
#endif
};

// A bit for each lane in which a >= b.
template <class T>
inline unsigned at_least(Vec<T> a, Vec<T> b) {
#if defined(__AVX512F__)
  if constexpr (kSingle<T>) return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
  if constexpr (!kSingle<T>) return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
#elif defined(MONGE_X86)
  if constexpr (kSingle<T>) return MONGE_X86(movemask_ps)(Vec<float>(a >= b));
  if constexpr (!kSingle<T>) return MONGE_X86(movemask_pd)(Vec<double>(a >= b));
#elif defined(__aarch64__)
  if constexpr (kSingle<T>) return vaddvq_u32(vandq_u32(vcgeq_f32(a, b), uint32x4_t{1, 2, 4, 8}));
  if constexpr (!kSingle<T>) return vaddvq_u64(vandq_u64(vcgeq_f64(a, b), uint64x2_t{1, 2}));
#else
  unsigned bits = 0;
  for (int lane = 0; lane < kLanes<T>; ++lane) bits |= unsigned(a[lane] >= b[lane]) << lane;
  return bits;
#endif
}

// Combines the lanes by halving, so that the steps stay in vector registers.
template <class T, int Bytes, class V, class Combine>
inline T fold(V v, Combine combine) {
  if constexpr (Bytes == 2 * sizeof(T)) {
    return combine(T(v[0]), T(v[1]));
  } else {
    typedef T Half __attribute__((vector_size(Bytes / 2)));
    Half halves[2];
    __builtin_memcpy(halves, &v, Bytes);
    return fold<T, Bytes / 2>(combine(halves[0], halves[1]), combine);
  }
}

template <class T>
inline T largest(Vec<T> v) {
  return fold<T, kVectorBytes>(v, [](auto a, auto b) { return a > b ? a : b; });
}

template <class T>
inline T sum(Vec<T> v) {
  return fold<T, kVectorBytes>(v, [](auto a, auto b) { return a + b; });
}

// 2 to the power x, to within 3e-7 in float and 1e-15 in double. Results too small to be normal
// numbers are 0. x must not exceed the largest exponent of T.
template <class T>
inline Vec<T> exp2(Vec<T> x) {
  constexpr T kSmallest = kSingle<T> ? -125 : -1021;
#if defined(__AVX512F__)
  Vec<T> fraction;  // x minus its nearest integer
  if constexpr (kSingle<T>) fraction = _mm512_reduce_ps(x, 0);
  if constexpr (!kSingle<T>) fraction = _mm512_reduce_pd(x, 0);
#else
  constexpr int kMantissaBits = kSingle<T> ? 23 : 52;
  constexpr T kRounder = T(Integer<T>(3) << (kMantissaBits - 1));
  const Vec<T> rounded = x + kRounder;  // holds the nearest integer in its low bits
  const Vec<T> fraction = x - (rounded - kRounder);
#endif
  // Polynomials through the Chebyshev points of [-1/2, 1/2].
  constexpr float kShort[] = {1.338130254e-03f, 9.666368515e-03f, 5.550381014e-02f,
                              2.402234904e-01f, 6.931471806e-01f, 1.000000000e+00f};
  constexpr double kLong[] = {4.4549605981865186e-10, 7.072585949269223e-09, 1.0178062445845774e-07,
                              1.321544258792169e-06,  1.525273382983612e-05, 0.0001540353044173605,
                              0.0013333558146416936,  0.009618129107606888,  0.0555041086648216,
                              0.24022650695910097,    0.6931471805599453,    1.0};
  Vec<T> power = splat(T(kSingle<T> ? kShort[0] : kLong[0]));
#pragma GCC unroll 11
  for (int k = 1; k < (kSingle<T> ? 6 : 12); ++k) {
    power = power * fraction + T(kSingle<T> ? kShort[k] : kLong[k]);
  }
#if defined(__AVX512F__)
  const unsigned normal = at_least<T>(x, splat(kSmallest));
  if constexpr (kSingle<T>) return _mm512_maskz_scalef_ps(normal, power, x - fraction);
  if constexpr (!kSingle<T>) return _mm512_maskz_scalef_pd(normal, power, x - fraction);
#else
  using Bits = Vec<std::make_unsigned_t<Integer<T>>>;
  return Vec<T>((Bits(power) + (Bits(rounded) << kMantissaBits)) & Bits(x >= kSmallest));
#endif
}

// The base-2 logarithm of normal positive numbers; minus infinity for anything smaller.
template <class T>
inline Vec<T> log2(Vec<T> x) {
  using Bits = Vec<std::make_unsigned_t<Integer<T>>>;
  constexpr int kMantissaBits = kSingle<T> ? 23 : 52;
  constexpr T kUnit = T(Integer<T>(1) << kMantissaBits), kBias = kSingle<T> ? 127 : 1023;
  // Split x into a power of two and a mantissa between the square roots of 1/2 and 2.
  const Bits one = Bits(splat(T(1)));
  const Bits exponent = (Bits(x) + (one - Bits(splat(T(0.7071067811865476))))) >> kMantissaBits;
  const Vec<T> mantissa = Vec<T>(Bits(x) - (exponent << kMantissaBits) + one);
  const Vec<T> whole = Vec<T>(exponent | Bits(splat(kUnit))) - (kUnit + kBias);
  // log m = 2 atanh(s), as its series.
  const Vec<T> s = (mantissa - T(1)) / (mantissa + T(1)), square = s * s;
  Vec<T> series{};
#pragma GCC unroll 10
  for (int k = kSingle<T> ? 9 : 19; k >= 1; k -= 2) series = series * square + T(1) / T(k);
  const Vec<T> result = whole + s * series * T(2.8853900817779268);
  constexpr T kNormal = kSingle<T> ? __FLT_MIN__ : __DBL_MIN__;
  return x >= kNormal ? result : splat(kLowest<T>);
}

}  // namespace monge::MONGE_ISA
