#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "geometry/cost_table.hpp"
#include "geometry/matrix.hpp"
#include "kernels/dense.hpp"
#include "kernels/scores.hpp"

namespace monge {
namespace {

// Below this, single precision would lose digits and save no time.
constexpr double kLeastWorkForSingle = 1e5;

class SingleScores final : public Scores<float> {
 public:
  SingleScores(CostRows<float> costs, double largest, View bias, double scale)
      : costs_(costs), bias_(bias.size()), scale_(float(scale)) {
    double low = kInfinity, high = -kInfinity;
    for (const double term : bias) {
      if (term > -kInfinity) low = std::min(low, term), high = std::max(high, term);
    }
    if (low > high) low = high = 0;
    for (std::size_t j = 0; j < bias.size(); ++j) bias_[j] = float(bias[j] - high);
    shift.assign(costs.rows, high);
    typical_error = 0x1p-25 * (high - low + scale * largest);
    error = 8 * typical_error + 0x1p-52 * std::abs(high) + 0x1p-126;
  }

  void fill(int row, int column, int width, float* tile, float* peaks) const override {
    const int count = std::min(width, costs_.columns - column);
    for (int r = 0; r < std::min(kTileRows, costs_.rows - row); ++r) {
      float* scores = tile + r * kTileColumns;
      const float* next = costs_[std::min(row + r + kTileRows, costs_.rows - 1)];
      std::fill(scores + count, scores + width, float(-kInfinity));
      peaks[r] = kernels_.score_alike(costs_[row + r] + column, next + column, &bias_[column],
                                      scale_, count, scores);
    }
  }

 private:
  const DenseKernels<float>& kernels_ = dense_kernels<float>();
  CostRows<float> costs_;
  Aligned<float> bias_;
  float scale_;
};

// Entry (i, j) lies at row_offsets[i] + column_offsets[j], which covers subsets and transposes.
template <class T>
class DenseGeometry final : public Geometry {
 public:
  using Offsets = std::vector<std::size_t>;

  DenseGeometry(const T* costs, Offsets row_offsets, Offsets column_offsets, bool by_column,
                double largest = kInfinity)
      : Geometry(int(row_offsets.size()), int(column_offsets.size())),
        costs_(costs),
        row_offsets_(std::move(row_offsets)),
        column_offsets_(std::move(column_offsets)),
        largest_(largest),
        by_column_(by_column),
        contiguous_(!by_column && std::is_sorted(column_offsets_.begin(), column_offsets_.end()) &&
                    column_offsets_.back() + 1 == std::size_t(columns)) {}

  double cost(int row, int column) const override {
    return costs_[row_offsets_[row] + column_offsets_[column]];
  }
  GeometryPtr transposed() const override {
    return std::make_shared<DenseGeometry>(costs_, column_offsets_, row_offsets_, !by_column_);
  }
  GeometryPtr subset(std::span<const int> rows, std::span<const int> columns) const override {
    return std::make_shared<DenseGeometry>(costs_, gather(row_offsets_, rows),
                                           gather(column_offsets_, columns), by_column_);
  }
  std::unique_ptr<Scores<float>> float_scores(View bias, double scale) const override {
    const float* costs = work() < kLeastWorkForSingle ? nullptr : float_rows();
    if (!costs || !(largest_ < 1e30 && scale > 1e-30 && scale < 1e30)) return nullptr;
    return std::make_unique<SingleScores>(
        CostRows<float>{costs, rows, columns, std::size_t(columns)}, largest_, bias, scale);
  }
  std::unique_ptr<Scores<double>> double_scores(View bias, double scale, double) const override {
    return std::make_unique<DenseScores>(*this, bias, scale);
  }
  // Only with a zero diagonal, as distances have: otherwise symmetry is no help.
  bool symmetric() const override {
    bool same = rows == columns;
    for (int i = 0; i < rows && same; ++i) same = cost(i, i) == 0;
    for (int i = 0; i < rows && same; ++i) {
      for (int j = 0; j < i; ++j) same &= cost(i, j) == cost(j, i);
    }
    return same;
  }
  const float* float_rows() const override { return whole_rows<float>(); }
  const double* double_rows() const override { return whole_rows<double>(); }
  double work_per_pair() const override { return 8; }

 private:
  // Beyond the last row, that row again.
  const T* line(int row) const { return costs_ + row_offsets_[std::min(row, rows - 1)]; }

  template <class U>
  const U* whole_rows() const {
    if constexpr (std::is_same_v<T, U>) {
      bool whole = contiguous_;
      for (int i = 0; i < rows; ++i) whole &= row_offsets_[i] == std::size_t(i) * columns;
      if (whole) return costs_;
    }
    return nullptr;
  }

  class DenseScores final : public Scores<double> {
   public:
    DenseScores(const DenseGeometry& matrix, View bias, double scale)
        : matrix_(matrix), bias_(bias.begin(), bias.end()), scale_(scale) {
      shift.assign(matrix.rows, 0.0);
    }

    void fill(int row, int column, int width, double* tile, double* peaks) const override {
      const int height = std::min(kTileRows, matrix_.rows - row);
      const int count = std::min(width, matrix_.columns - column);
      const std::size_t* offsets = &matrix_.column_offsets_[column];
      const double* bias = &bias_[column];
      const double scale = scale_;
      if (matrix_.by_column_) {
        constexpr int kAhead = 12;  // Each column is on another page, which defeats the hardware.
        const std::size_t* places = &matrix_.row_offsets_[row];
        for (int j = 0; j < count; ++j) {
          const T* ahead = matrix_.costs_ + offsets[std::min(j + kAhead, count - 1)];
          const T* line = matrix_.costs_ + offsets[j];
          for (int r = 0; r < height; ++r) {
            __builtin_prefetch(ahead + places[r]);
            tile[r * kTileColumns + j] = bias[j] - scale * line[places[r]];
          }
        }
      }
      for (int r = 0; r < height; ++r) {
        double* __restrict scores = tile + r * kTileColumns;
        const T* line = matrix_.line(row + r);
        std::fill(scores + count, scores + width, -kInfinity);
        if (matrix_.contiguous_) {
          const T* next = matrix_.line(row + r + kTileRows);
          peaks[r] =
              dense_kernels<T>().score(line + column, next + column, bias, scale, count, scores);
          continue;
        }
        if (!matrix_.by_column_) {
          // The hardware cannot foresee reads that jump about a row.
          const T* next = matrix_.line(row + r + 1);
          for (int j = 0; j < count; ++j) {
            __builtin_prefetch(next + offsets[j], 0, 2);
            scores[j] = bias[j] - scale * line[offsets[j]];
          }
        }
        peaks[r] = kernels_.peak(scores, width);
      }
    }

   private:
    const ScoreKernels<double>& kernels_ = score_kernels<double>();
    const DenseGeometry& matrix_;
    Vector bias_;
    double scale_;
  };

  const T* costs_;
  Offsets row_offsets_, column_offsets_;
  double largest_;
  bool by_column_, contiguous_;
};

}  // namespace

template <class T>
GeometryPtr dense_geometry(const T* costs, int rows, int columns, double largest) {
  std::vector<std::size_t> row_offsets(rows), column_offsets(columns);
  for (int i = 0; i < rows; ++i) row_offsets[i] = std::size_t(i) * columns;
  std::iota(column_offsets.begin(), column_offsets.end(), std::size_t{0});
  return std::make_shared<DenseGeometry<T>>(costs, std::move(row_offsets),
                                            std::move(column_offsets), false, largest);
}
template GeometryPtr dense_geometry(const float*, int, int, double);
template GeometryPtr dense_geometry(const double*, int, int, double);

}  // namespace monge
