#include "entropic/nearby/patches.hpp"

#include "entropic/nearby/nearby.hpp"
#include "kernels/patches.hpp"

namespace monge {
namespace {

using Box = PlaneTree::Box;

constexpr std::size_t kMostRows = 256, kRowsPerTask = 512;
// In the units of Geometry::work.
constexpr double kWorkPerRow = 2000, kWorkPerPair = 2, kWorkPerFoundColumn = 100;

std::size_t patch_rows(double entries) { return entries < 200 ? 64 : entries < 3000 ? 128 : 256; }

// A patch needs the columns of a row's ball, widened by the patch's own size.
double patch_columns(const Geometry& geometry, double entries) {
  const double dim = geometry.dimension();
  const double width = std::pow(entries, 1 / dim) + std::pow(8.0 * patch_rows(entries), 1 / dim);
  return std::min<double>(std::pow(width, dim), geometry.columns);
}

class PatchSummer {
 public:
  PatchSummer(const Gibbs& gibbs, const NearColumns& near, double entries, RowSums& sums)
      : gibbs_(gibbs),
        near_(near),
        x_(*gibbs.geometry.row_points()),
        y_(*gibbs.geometry.column_points()),
        usual_columns_(patch_columns(gibbs.geometry, entries)),
        sums_(sums) {}

  void sum(std::span<const int> rows) {
    box_ = Box::around(x_, rows);
    anchor_ = near_.best(box_.centre.data());
    if (anchor_ < 0) return;
    found_.clear();
    near_.search(box_, anchor_, safe_depth(gibbs_), [&](int column) { found_.push_back(column); });
    // Rows far apart, or on both sides of a tear in the plan, share few columns.
    if (rows.size() > kPatchPadding && double(found_.size()) > 3 * usual_columns_) {
      const std::size_t half = std::bit_floor(rows.size() - 1);
      return sum(rows.first(half)), sum(rows.subspan(half));
    }
    unit_ = std::max(std::ranges::max(box_.half), std::sqrt(1e-6 / gibbs_.scale));
    if (sums_.mean_costs.empty() && gibbs_.accuracy > 1e-6 &&
        0x1p-26 * describe_columns(rough_) <= gibbs_.accuracy) {
      return sum_in(rows, rough_);
    }
    describe_columns(precise_);
    sum_in(rows, precise_);
  }

 private:
  // Offsets are from the anchor, for slopes of at most 1. Returns the typical size of a score.
  template <class T>
  double describe_columns(Aligned<PatchColumn<T>>& columns) const {
    const int dim = y_.dim;
    const double scale = gibbs_.scale, stretch = 2 * scale * unit_, own_bias = gibbs_.bias[anchor_];
    double origin[3] = {}, lead[3] = {}, sizes = 0;
    for (int k = 0; k < dim; ++k) origin[k] = y_[anchor_][k], lead[k] = box_.centre[k] - origin[k];
    columns.resize(found_.size());
    PatchColumn<T>* column = columns.data();
    for (const int j : found_) {
      double further = 0, reach = 0;  // from the centre, in squared distance, than the anchor
      for (int k = 0; k < 3; ++k) {
        const double offset = k < dim ? y_[j][k] - origin[k] : 0;
        further += offset * (offset - 2 * lead[k]);
        reach += std::abs(offset);
        column->offset[k] = T(stretch * offset);
      }
      const double level = gibbs_.bias[j] - own_bias - scale * further;
      column++->level = T(level);
      sizes += stretch * reach + std::abs(level);
    }
    return sizes / double(found_.size());
  }

  template <class T>
  void sum_in(std::span<const int> rows, const Aligned<PatchColumn<T>>& columns) {
    const int count = int(rows.size());
    T slopes[3][kMostRows] = {};
    for (int r = 0; r < count; ++r) {
      for (int k = 0; k < x_.dim; ++k) slopes[k][r] = T((x_[rows[r]][k] - box_.centre[k]) / unit_);
    }
    Patch<T> patch{
        count, int(columns.size()), {slopes[0], slopes[1], slopes[2]}, columns.data(), {}};
    const double own_bias = gibbs_.bias[anchor_];
    std::vector<T> values;
    if (!sums_.mean_costs.empty()) {
      for (const int j : found_) values.push_back(T(gibbs_.bias[j] - own_bias));
      patch.values = values.data();
    }
    double logs[kMostRows], means[kMostRows];
    patch_kernels<T>().sum(patch, logs, means);
    for (int r = 0; r < count; ++r) {
      const double to_anchor = gibbs_.geometry.cost(rows[r], anchor_);
      sums_.log_sums[rows[r]] = own_bias - gibbs_.scale * to_anchor + logs[r];
      if (patch.values) sums_.mean_costs[rows[r]] = to_anchor + means[r] / gibbs_.scale;
    }
  }

  const Gibbs& gibbs_;
  const NearColumns& near_;
  const PointSet &x_, &y_;
  const double usual_columns_;
  RowSums& sums_;

  // The present patch.
  Box box_;
  int anchor_ = -1;  // the best column from the box's centre
  double unit_ = 1;
  std::vector<int> found_;
  Aligned<PatchColumn<double>> precise_;
  Aligned<PatchColumn<float>> rough_;
};

}  // namespace

double safe_depth(const Gibbs& gibbs) {
  return std::log2(2 * gibbs.geometry.columns / gibbs.accuracy);
}

double patch_work(const Gibbs& gibbs, double entries) {
  const double per_pair = kWorkPerPair * (gibbs.accuracy > 1e-5 ? 1 : 2.5);
  return kWorkPerRow + patch_columns(gibbs.geometry, entries) *
                           (per_pair + kWorkPerFoundColumn / double(patch_rows(entries)));
}

void sum_in_patches(const Gibbs& gibbs, std::span<const int> rows, double entries, RowSums& sums,
                    const Context& context) {
  const NearColumns near(gibbs, context);
  const std::size_t tasks = (rows.size() + kRowsPerTask - 1) / kRowsPerTask;
  const std::size_t size = patch_rows(entries);
  context.parallel_for(tasks, patch_work(gibbs, entries) * rows.size(), [&](std::size_t task) {
    PatchSummer summer(gibbs, near, entries, sums);
    const std::size_t end = std::min(rows.size(), (task + 1) * kRowsPerTask);
    for (std::size_t first = task * kRowsPerTask; first < end; first += size) {
      context.poll();
      summer.sum(rows.subspan(first, std::min(size, end - first)));
    }
  });
}

}  // namespace monge
