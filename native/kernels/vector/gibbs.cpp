#include "kernels/gibbs.hpp"

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {
namespace {

template <class T>
inline Vec<T> saturating_exp2(Vec<T> x) {
  constexpr T kHighest = kSingle<T> ? 100 : 990;
  return exp2<T>(x < kHighest ? x : splat(kHighest));
}

template <class T>
T sum_powers(const T* scores, int width, T peak) {
  Vec<T> even{}, odd{};
  for (int j = 0; j < width; j += 2 * kLanes<T>) {
    even += exp2<T>(load(scores + j) - peak);
    odd += exp2<T>(load(scores + j + kLanes<T>) - peak);
  }
  return sum<T>(even + odd);
}

template <class T>
T raise_and_sum(const T* scores, int width, T peak, T* powers) {
  Vec<T> even{}, odd{};
  for (int j = 0; j < width; j += 2 * kLanes<T>) {
    const Vec<T> first = exp2<T>(load(scores + j) - peak),
                 second = exp2<T>(load(scores + j + kLanes<T>) - peak);
    store(powers + j, first);
    store(powers + j + kLanes<T>, second);
    even += first;
    odd += second;
  }
  return sum<T>(even + odd);
}

template <class T>
void raise(T* values, std::size_t count, T peak, T least) {
  transform(values, count, [=](Vec<T> v) {
    v -= peak;
    return v >= least ? saturating_exp2<T>(v) : Vec<T>{};
  });
}

template <class T>
void logarithm(T* values, std::size_t count) {
  transform(values, count, [](Vec<T> v) { return log2<T>(v); });
}

template <int Rows, class T>
inline void multiply_rows(const T* matrix, std::size_t stride, const T* vector, int width,
                          T* result) {
  Vec<T> totals[Rows][2] = {};
  for (int j = 0; j < width; j += 2 * kLanes<T>) {
    const Vec<T> v0 = load(vector + j), v1 = load(vector + j + kLanes<T>);
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) {
      totals[r][0] += load(matrix + r * stride + j) * v0;
      totals[r][1] += load(matrix + r * stride + j + kLanes<T>) * v1;
    }
  }
#pragma GCC unroll 4
  for (int r = 0; r < Rows; ++r) result[r] = sum<T>(totals[r][0] + totals[r][1]);
}

template <class T>
void multiply(const T* matrix, std::size_t stride, int rows, const T* vector, int width,
              T* result) {
  int r = 0;
  for (; r + 4 <= rows; r += 4)
    multiply_rows<4>(matrix + r * stride, stride, vector, width, result + r);
  for (; r < rows; ++r) multiply_rows<1>(matrix + r * stride, stride, vector, width, result + r);
}

template <int Rows, class T>
inline void add_some_rows(const T* matrix, std::size_t stride, const T* weights, int width,
                          T* __restrict sums) {
  for (int j = 0; j < width; j += kLanes<T>) {
    Vec<T> total{};
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) total += weights[r] * load(matrix + r * stride + j);
    store(sums + j, load(sums + j) + total);
  }
}

template <class T>
void add_rows(const T* matrix, std::size_t stride, int rows, const T* weights, int width, T* sums) {
  const FlushSubnormals flush;
  int r = 0;
  for (; r + 8 <= rows; r += 8)
    add_some_rows<8>(matrix + r * stride, stride, weights + r, width, sums);
  for (; r < rows; ++r) add_some_rows<1>(matrix + r * stride, stride, weights + r, width, sums);
}

template <int Rows, int Vectors, class T>
inline void multiply_block(const T* left, const T* right, std::size_t inner, std::size_t width,
                           T* result, const T* ahead, std::size_t step) {
  constexpr int L = kLanes<T>;
  Vec<T> totals[Rows][Vectors] = {};
  for (std::size_t k = 0; k < inner; ++k, ahead += step) {
    __builtin_prefetch(ahead, 0, 2);
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const Vec<T> entries = load(right + k * width + v * L);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) totals[r][v] += left[r * inner + k] * entries;
    }
  }
#pragma GCC unroll 16
  for (int t = 0; t < Rows * Vectors; ++t) {
    const int r = t / Vectors, v = t % Vectors;
    store(result + r * width + v * L, totals[r][v]);
  }
}

template <class T>
void multiply_matrices(const T* left, const T* right, const T* next, int rows, int inner, int width,
                       T* result) {
  const FlushSubnormals flush;
  constexpr bool kRoomy = kVectorBytes == 64;  // 32 registers
  constexpr int kVectors = kRoomy && !kSingle<T> ? 4 : 2, kRows = kRoomy ? 16 / kVectors : 4;
  const std::size_t step = kVectors * kLanes<T> * kRows / rows;  // each block fetches its share
  for (int j = 0; j < width; j += kVectors * kLanes<T>) {
    std::size_t i = 0;
    for (; i + kRows <= std::size_t(rows); i += kRows, next += step * inner)
      multiply_block<kRows, kVectors>(left + i * inner, right + j, inner, width,
                                      result + i * width + j, next, step);
    if (i < std::size_t(rows))
      multiply_block<4, kVectors>(left + i * inner, right + j, inner, width, result + i * width + j,
                                  next, 0);
  }
}

template <class T>
PlanSums add_plan_row(const T* scores, const T* bias, int width, T scale, T offset, T* columns) {
  Vec<T> mass{}, weighted{};
  for (int j = 0; j < width; j += kLanes<T>) {
    const Vec<T> score = load(scores + j);
    const Vec<T> p = saturating_exp2<T>(scale * score + load(bias + j) + offset);
    store(columns + j, load(columns + j) + p);
    mass += p;
    weighted += p * (p > 0 ? score : Vec<T>{});  // A barred pair would give 0 times infinity.
  }
  return {sum<T>(mass), sum<T>(weighted)};
}

}  // namespace

template <class T>
const GibbsKernels<T>& gibbs_kernels() {
  static constexpr GibbsKernels<T> table{sum_powers<T>,        raise_and_sum<T>, raise<T>,
                                         logarithm<T>,         multiply<T>,      add_rows<T>,
                                         multiply_matrices<T>, add_plan_row<T>};
  return table;
}
template const GibbsKernels<float>& gibbs_kernels();
template const GibbsKernels<double>& gibbs_kernels();

}  // namespace monge::MONGE_ISA
