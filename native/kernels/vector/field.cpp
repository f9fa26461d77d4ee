#include "kernels/field.hpp"

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {
namespace {

template <class T>
inline void add_force(const T* row, std::size_t width, const T* force, T* sums) {
  static_assert(kFieldPadding % kLanes<T> == 0);
  const T x = force[0], y = force[1], z = force[2];
  for (std::size_t k = 0; k < width; k += kLanes<T>) {
    const Vec<T> values = load(row + k);
    store(sums + k, load(sums + k) + values * x);
    store(sums + width + k, load(sums + width + k) + values * y);
    store(sums + 2 * width + k, load(sums + 2 * width + k) + values * z);
  }
}

template <class T>
inline void add_move(const T* row, std::size_t width, const T* coefficients, T* move) {
  Vec<T> x{}, y{}, z{};
  for (std::size_t k = 0; k < width; k += kLanes<T>) {
    const Vec<T> values = load(row + k);
    x += values * load(coefficients + k);
    y += values * load(coefficients + width + k);
    z += values * load(coefficients + 2 * width + k);
  }
  move[0] += sum<T>(x);
  move[1] += sum<T>(y);
  move[2] += sum<T>(z);
}

template <class T>
void evaluate(const T* basis, std::size_t n_points, std::size_t width, std::size_t stride,
              const T* coefficients, T* sums) {
  for (std::size_t i = 0; i < n_points; ++i) {
    add_move(basis + i * stride, width, coefficients, sums + 3 * i);
  }
}

template <class T>
void project(const T* basis, std::size_t n_points, std::size_t width, std::size_t stride,
             const T* forces, T* sums) {
  for (std::size_t i = 0; i < n_points; ++i) {
    add_force(basis + i * stride, width, forces + 3 * i, sums);
  }
}

template <class T>
void resist(const T* basis, std::size_t n_points, std::size_t width, std::size_t stride,
            const T* stiffness, const T* coefficients, T* sums) {
  for (std::size_t i = 0; i < n_points; ++i) {
    const T *row = basis + i * stride, *spring = stiffness + 9 * i;
    T move[3] = {};
    add_move(row, width, coefficients, move);
    T force[3];
    for (int a = 0; a < 3; ++a) {
      force[a] =
          spring[3 * a] * move[0] + spring[3 * a + 1] * move[1] + spring[3 * a + 2] * move[2];
    }
    add_force(row, width, force, sums);
  }
}

}  // namespace

template <class T>
const FieldKernels<T>& field_kernels() {
  static constexpr FieldKernels<T> table{evaluate<T>, project<T>, resist<T>};
  return table;
}
template const FieldKernels<float>& field_kernels();

}  // namespace monge::MONGE_ISA
