#include "kernels/field.hpp"

#include "kernels/vector/lanes.hpp"

namespace monge::MONGE_ISA {
namespace {

// Points are taken several at a time, which share the loads and stores of the coefficients.
template <int Count>
struct Block {};

template <class Step>
inline void in_blocks(std::size_t n_points, Step step) {
  constexpr int kCount = kVectorBytes == 64 ? 4 : 2;
  std::size_t first = 0;
  for (; first + kCount <= n_points; first += kCount) step(Block<kCount>{}, first);
  for (; first < n_points; ++first) step(Block<1>{}, first);
}

template <class T, int Count>
inline void add_forces(Block<Count>, const T* rows, std::size_t width, std::size_t stride,
                       const T* forces, T* sums) {
  static_assert(kFieldPadding % kLanes<T> == 0);
  Vec<T> pulls[3 * Count];
  for (int i = 0; i < 3 * Count; ++i) pulls[i] = splat(forces[i]);
  for (std::size_t k = 0; k < width; k += kLanes<T>) {
    Vec<T> totals[3] = {load(sums + k), load(sums + width + k), load(sums + 2 * width + k)};
    for (int i = 0; i < Count; ++i) {
      const Vec<T> values = load(rows + i * stride + k);
      for (int a = 0; a < 3; ++a) totals[a] += values * pulls[3 * i + a];
    }
    for (int a = 0; a < 3; ++a) store(sums + a * width + k, totals[a]);
  }
}

template <class T, int Count>
inline void add_moves(Block<Count>, const T* rows, std::size_t width, std::size_t stride,
                      const T* coefficients, T* moves) {
  Vec<T> totals[3 * Count] = {};
  for (std::size_t k = 0; k < width; k += kLanes<T>) {
    for (int a = 0; a < 3; ++a) {
      const Vec<T> factors = load(coefficients + a * width + k);
      for (int i = 0; i < Count; ++i) totals[3 * i + a] += load(rows + i * stride + k) * factors;
    }
  }
  if constexpr (3 * Count <= kLanes<T>) {
    const Vec<T> sums = sums_of<T, 3 * Count>(totals);
    for (int i = 0; i < 3 * Count; ++i) moves[i] += sums[i];
  } else {
    for (int i = 0; i < 3 * Count; ++i) moves[i] += sum<T>(totals[i]);
  }
}

template <class T>
void evaluate(const T* basis, std::size_t n_points, std::size_t width, std::size_t stride,
              const T* coefficients, T* sums) {
  in_blocks(n_points, [&](auto block, std::size_t i) {
    add_moves(block, basis + i * stride, width, stride, coefficients, sums + 3 * i);
  });
}

template <class T>
void project(const T* basis, std::size_t n_points, std::size_t width, std::size_t stride,
             const T* forces, T* sums) {
  in_blocks(n_points, [&](auto block, std::size_t i) {
    add_forces(block, basis + i * stride, width, stride, forces + 3 * i, sums);
  });
}

template <class T>
void resist(const T* basis, std::size_t n_points, std::size_t width, std::size_t stride,
            const T* stiffness, const T* coefficients, T* sums) {
  in_blocks(n_points, [&]<int Count>(Block<Count> block, std::size_t first) {
    T moves[3 * Count] = {}, forces[3 * Count];
    add_moves(block, basis + first * stride, width, stride, coefficients, moves);
    for (int i = 0; i < 3 * Count; ++i) {
      const T *spring = stiffness + 9 * first + 3 * i, *move = moves + i / 3 * 3;
      forces[i] = spring[0] * move[0] + spring[1] * move[1] + spring[2] * move[2];
    }
    add_forces(block, basis + first * stride, width, stride, forces, sums);
  });
}

}  // namespace

template <class T>
const FieldKernels<T>& field_kernels() {
  static constexpr FieldKernels<T> table{evaluate<T>, project<T>, resist<T>};
  return table;
}
template const FieldKernels<float>& field_kernels();

}  // namespace monge::MONGE_ISA
