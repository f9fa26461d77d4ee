#include "kernels/products.hpp"

#include "kernels/vector/widen.hpp"

namespace monge::MONGE_ISA {
namespace {

using Short = std::int16_t;
using Ints = Vec<std::int32_t>;

// A strip's share of this many bytes of each point stays in the first cache.
constexpr int kChunkBytes = 3328;
// The columns whose sums with a strip fit into the registers.
constexpr int kAtOnce = kVectorBytes == 64 ? kStripColumns : kStripColumns / 2;

// Passes the differences to keep(coordinate, difference), as vectors and at the end one by one.
template <class T, class Keep>
inline double sum_squares(const T* p, const T* q, int dim, Keep keep) {
  constexpr int L = kLanes<double>, kAhead = 1024 / sizeof(T);
  Vec<double> totals[4] = {};
  const auto add = [&](int v, int k) {
    const Vec<double> difference = load_doubles(p + k) - load_doubles(q + k);
    keep(k, difference);
    totals[v] += difference * difference;
  };
  int k = 0;
  for (; k + 4 * L <= dim; k += 4 * L) {
    for (int line = 0; line < 4 * L; line += 64 / sizeof(T)) {
      __builtin_prefetch(p + k + line + kAhead), __builtin_prefetch(q + k + line + kAhead);
    }
    add(0, k), add(1, k + L), add(2, k + 2 * L), add(3, k + 3 * L);
  }
  for (; k + L <= dim; k += L) add(0, k);
  double rest = 0;
  for (; k < dim; ++k) {
    const double difference = double(p[k]) - q[k];
    keep(k, difference);
    rest += difference * difference;
  }
  return rest + sum<double>((totals[0] + totals[1]) + (totals[2] + totals[3]));
}

template <class T>
double squared_distance(const T* p, const T* q, int dim) {
  return sum_squares(p, q, dim, [](int, auto) {});
}

template <class T, class Centered>
double center_in(const T* point, const T* center, int dim, Centered* centered) {
  constexpr int kLast = kPointPadding / sizeof(Centered);
  __builtin_memset(centered + ((dim - 1) & -kLast), 0, kPointPadding);
  return sum_squares(point, center, dim, [=]<class V>(int k, V difference) {
    if constexpr (std::is_same_v<V, double>) {
      centered[k] = Centered(difference);
    } else {
      store_doubles(centered + k, difference);
    }
  });
}

template <class T>
using Sum = std::conditional_t<std::is_integral_v<T>, std::int32_t, T>;

// For integers, each lane takes the products of two neighbouring coordinates.
template <class T>
inline Vec<Sum<T>> products(Vec<T> a, Vec<T> b) {
  if constexpr (std::is_integral_v<T>) {
#ifdef MONGE_X86
    using Register = Vec<long long>;
    return Ints(MONGE_X86(madd_epi16)(Register(a), Register(b)));
#else
    return (Ints(a) << 16 >> 16) * (Ints(b) << 16 >> 16) + (Ints(a) >> 16) * (Ints(b) >> 16);
#endif
  } else {
    return a * b;
  }
}

template <bool Fused, class T>
inline void add_products(Vec<Sum<T>>& total, Vec<T> a, Vec<T> b) {
#if defined(__AVX512F__)
  // Written out, so that the compiler cannot use the extension where nobody has checked for it.
  if constexpr (Fused) asm("vpdpwssd %1, %2, %0" : "+v"(total) : "v"(a), "v"(b));
#endif
  if constexpr (!Fused) total += products<T>(a, b);
}

// Each result is what it was `before`, plus the sum of a vector's lanes.
template <class T>
inline void add_sums(const Vec<T> (&totals)[kAtOnce], const double* before, double* results) {
#if defined(__AVX512F__)
  // Interleaved, four sums take hardly more steps than one.
  if constexpr (kSingle<T>) {
    const auto pair = [](Vec<T> a, Vec<T> b) {
      return __m512d(Vec<T>(_mm512_unpacklo_ps(__m512(a), __m512(b))) +
                     Vec<T>(_mm512_unpackhi_ps(__m512(a), __m512(b))));
    };
    const __m512d left = pair(totals[0], totals[1]), right = pair(totals[2], totals[3]);
    const auto all =
        __m512(Vec<T>(_mm512_unpacklo_pd(left, right)) + Vec<T>(_mm512_unpackhi_pd(left, right)));
    typedef T Eight __attribute__((vector_size(32)));
    typedef T Four __attribute__((vector_size(16)));
    const auto half =
        __m256(Eight(_mm512_castps512_ps256(all)) + Eight(_mm512_extractf32x8_ps(all, 1)));
    const Four sums = Four(_mm256_castps256_ps128(half)) + Four(_mm256_extractf128_ps(half, 1));
    _mm256_storeu_pd(results, _mm256_loadu_pd(before) + _mm256_cvtps_pd(sums));
  } else {
    const auto pair = [](Vec<T> a, Vec<T> b) {
      const __m512d both = _mm512_unpacklo_pd(a, b) + _mm512_unpackhi_pd(a, b);
      return _mm512_castpd512_pd256(both) + _mm512_extractf64x4_pd(both, 1);
    };
    const __m256d left = pair(totals[0], totals[1]), right = pair(totals[2], totals[3]);
    const __m256d sums =
        _mm256_permute2f128_pd(left, right, 0x21) + _mm256_blend_pd(left, right, 0b1100);
    _mm256_storeu_pd(results, _mm256_loadu_pd(before) + sums);
  }
#else
#pragma GCC unroll 4
  for (int c = 0; c < kAtOnce; ++c) results[c] = before[c] + sum<T>(totals[c]);
#endif
}

// Only each lane is sure to fit into 32 bits.
template <>
inline void add_sums<std::int32_t>(const Ints (&totals)[kAtOnce], const double* before,
                                   double* results) {
  Vec<float> floats[kAtOnce];
#pragma GCC unroll 4
  for (int c = 0; c < kAtOnce; ++c) floats[c] = __builtin_convertvector(totals[c], Vec<float>);
  add_sums<float>(floats, before, results);
}

template <bool Fused, class T>
void multiply(const T* x, const T* next, const T* y, int columns, int length, std::size_t stride,
              double* results) {
  constexpr int kChunk = kChunkBytes / sizeof(T);
  static constexpr double kZeros[kAtOnce] = {};
  const T* const next_end = next + kStripRows * stride;
  for (int begin = 0; begin < length; begin += kChunk) {
    const int count = length - begin < kChunk ? length - begin : kChunk;
    for (int j = 0; j < columns; j += kAtOnce) {
      Vec<Sum<T>> totals[kStripRows][kAtOnce] = {};
      const T *p = x + begin, *q = y + j * stride + begin;
      for (const T* end = p + count; p < end; p += kLanes<T>, q += kLanes<T>) {
        __builtin_prefetch(next, 0, 2);
        next += next < next_end ? kLanes<T> * kAtOnce / 4 : 0;
        Vec<T> others[kAtOnce];
#pragma GCC unroll 4
        for (int c = 0; c < kAtOnce; ++c) others[c] = load(q + c * stride);
#pragma GCC unroll 6
        for (int r = 0; r < kStripRows; ++r) {
          Vec<T> own = load(p + r * stride);
#ifdef MONGE_X86
          asm("" : "+v"(own));  // or else it is loaded twice, and loads become the limit
#endif
#pragma GCC unroll 4
          for (int c = 0; c < kAtOnce; ++c) add_products<Fused, T>(totals[r][c], own, others[c]);
        }
      }
#pragma GCC unroll 6
      for (int r = 0; r < kStripRows; ++r) {
        double* own = results + r * columns + j;
        add_sums<Sum<T>>(totals[r], begin ? own : kZeros, own);
      }
    }
  }
}

bool from_products(double* __restrict products, int count, double norm, double factor,
                   const double* __restrict norms, const double* __restrict steps, double share) {
  std::int64_t clear = 0;
  for (int j = 0; j < count; ++j) {
    products[j] = norm + norms[j] - factor * steps[j] * products[j];
    clear += products[j] > share * (norm + norms[j]);
  }
  return clear == count;
}

// The triangle inequality, after what adding up the products may have lost.
void lower_squares(double* __restrict squares, int count, double norm, double error,
                   const double* __restrict norms, const double* __restrict errors) {
  const auto positive = [](double value) { return (value + __builtin_fabs(value)) / 2; };
  for (int j = 0; j < count; ++j) {
    const double rounded = __builtin_sqrt(positive(squares[j] - 0x1p-21 * (norm + norms[j])));
    const double length = positive(rounded - (error + errors[j]));
    squares[j] = length * length;
  }
}

template <class T>
void write_squares(const double* __restrict squares, int count, T* __restrict costs) {
  for (int j = 0; j < count; ++j) costs[j] = T(squares[j]);
}

template <class T>
void write_roots(const double* __restrict squares, int count, T* __restrict costs) {
  for (int j = 0; j < count; ++j) costs[j] = T(__builtin_sqrt(squares[j]));
}

template <class T>
Rounded center_and_round(const T* given, const T* center, int dim, float* __restrict point,
                         Short* integers) {
  constexpr int L = kLanes<float>, kMultiple = kPointPadding / sizeof(Short);
  const int length = (dim + kMultiple - 1) & -kMultiple;
  __builtin_memset(point + length - kMultiple, 0, kMultiple * sizeof(float));
  for (int k = 0; k < dim; ++k) point[k] = float(given[k] - center[k]);
  // Rounding lengthens a vector by at most half the root of its length, and 46340^2 < 2^31.
  const float longest = 46000 - __builtin_sqrtf(float(length));
  Vec<float> squares[2] = {}, peak{};
  for (int k = 0; k < length; k += 2 * L) {
    const Vec<float> a = load(point + k), b = load(point + k + L);
    squares[0] += a * a, squares[1] += b * b;
    peak = max(peak, max(a * a, b * b));
  }
  const float by_norm = __builtin_sqrtf(largest<float>(squares[0] + squares[1])) / longest;
  const float by_peak = __builtin_sqrtf(largest<float>(peak)) / 32700;
  const float step = (by_norm > by_peak ? by_norm : by_peak) + 1e-19f, inverse = 1 / step;
  constexpr float kRounder = 0x1.8p23f;
  Vec<float> errors{};
  Ints norms{};
  Vec<std::uint32_t> pair[2];
  // The order of the coordinates does not matter, as long as all points share it.
  for (int k = 0; k < length; k += 2 * L) {
    for (int line = 0; line < 2 * L; line += 64 / sizeof(T))
      __builtin_prefetch(given + dim + k + line, 0, 2);
    Vec<float> lost[2];
    for (int half = 0; half < 2; ++half) {
      const Vec<float> scaled = load(point + k + half * L) * inverse, rounded = scaled + kRounder;
      lost[half] = scaled - (rounded - kRounder);
      pair[half] = Vec<std::uint32_t>(rounded);
    }
    errors += lost[0] * lost[0] + lost[1] * lost[1];
    const auto packed = Vec<Short>((pair[0] & 0xFFFF) | pair[1] << 16);
    store(integers + k, packed);
    norms += products<Short>(packed, packed);
  }
  double norm = 0;
  for (int lane = 0; lane < L; ++lane) norm += norms[lane];
  // The margins cover the rounding of floats, here and in centring the point.
  return {step, step * (1.01 * __builtin_sqrt(sum<float>(errors)) + 0.1), norm * step * step};
}

}  // namespace

template <class T>
const ProductKernels<T>& product_kernels() {
  static constexpr ProductKernels<T> table{squared_distance<T>, center_in<T, double>,
                                           center_in<T, float>, center_and_round<T>};
  return table;
}
template const ProductKernels<float>& product_kernels();
template const ProductKernels<double>& product_kernels();

template <class T>
const StripKernels<T>& strip_kernels() {
  if constexpr (kVectorBytes == 64 && std::is_integral_v<T>) {
    static constexpr StripKernels<T> fused{multiply<true, T>};
    // With spare adders the sums are free already.
    if (has_fused_integers() && !has_spare_adders()) return fused;
  }
  static constexpr StripKernels<T> table{multiply<false, T>};
  return table;
}
template const StripKernels<Short>& strip_kernels();
template const StripKernels<float>& strip_kernels();
template const StripKernels<double>& strip_kernels();

template <class T>
const SquareKernels<T>& square_kernels() {
  static constexpr SquareKernels<T> table{from_products, lower_squares, write_squares<T>,
                                          write_roots<T>};
  return table;
}
template const SquareKernels<float>& square_kernels();
template const SquareKernels<double>& square_kernels();

}  // namespace monge::MONGE_ISA
