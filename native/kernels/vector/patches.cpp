#include "kernels/patches.hpp"

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {
namespace {

// Terms are added up in short runs, so that single precision loses little.
constexpr int kRun = 128;

// Two vectors of rows at a time.
template <class T, bool WithValues>
void sum_rows(const Patch<T>& patch, int first, double* log_sums, double* means) {
  constexpr int L = kLanes<T>;
  Vec<T> slopes[2][3], peaks[2] = {splat(kLowest<T>), splat(kLowest<T>)};
  for (int v = 0; v < 2; ++v) {
    for (int k = 0; k < 3; ++k) slopes[v][k] = load(patch.slopes[k] + first + v * L);
  }
  const auto score = [&](int v, int j) {
    const PatchColumn<T>& column = patch.columns[j];
    return column.level + slopes[v][0] * column.offset[0] + slopes[v][1] * column.offset[1] +
           slopes[v][2] * column.offset[2];
  };
  for (int j = 0; j < patch.count; ++j) {
    peaks[0] = max(peaks[0], score(0, j)), peaks[1] = max(peaks[1], score(1, j));
  }
  double totals[2 * L] = {}, moments[2 * L] = {};
  for (int begin = 0; begin < patch.count; begin += kRun) {
    Vec<T> total[2] = {}, moment[2] = {};
    for (int j = begin; j < begin + kRun && j < patch.count; ++j) {
#pragma GCC unroll 2
      for (int v = 0; v < 2; ++v) {
        const Vec<T> own = score(v, j), term = exp2<T>(own - peaks[v]);
        total[v] += term;
        if constexpr (WithValues) moment[v] += term * (patch.values[j] - own);
      }
    }
    for (int r = 0; r < 2 * L; ++r) {
      totals[r] += total[r / L][r % L];
      if constexpr (WithValues) moments[r] += moment[r / L][r % L];
    }
  }
  for (int r = 0; r < 2 * L; ++r) {
    log_sums[first + r] = peaks[r / L][r % L] + __builtin_log2(totals[r]);
    if constexpr (WithValues) means[first + r] = moments[r] / totals[r];
  }
}

template <class T>
void sum_patch(const Patch<T>& patch, double* log_sums, double* means) {
  const FlushSubnormals flush;
  for (int first = 0; first < patch.rows; first += 2 * kLanes<T>) {
    (patch.values ? sum_rows<T, true> : sum_rows<T, false>)(patch, first, log_sums, means);
  }
}

}  // namespace

template <class T>
const PatchKernels<T>& patch_kernels() {
  static constexpr PatchKernels<T> table{sum_patch<T>};
  return table;
}
template const PatchKernels<float>& patch_kernels();
template const PatchKernels<double>& patch_kernels();

}  // namespace monge::MONGE_ISA
