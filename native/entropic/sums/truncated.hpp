// The entries of a Gibbs matrix that come near the largest of their row.
#pragma once

#include "entropic/sums/sweep.hpp"
#include "support/sums.hpp"

namespace monge {

inline constexpr double kBytesPerEntry = sizeof(int) + sizeof(double);

struct Cut {
  double depth;  // in bits below a row's largest entry
  // A longer row is replaced by a sample of about this many entries, which is right on average.
  double row_length = kInfinity;
};

// Entries are held relative to their row's largest.
class Truncated {
 public:
  // Nothing, if the entries exceed `most`.
  static std::optional<Truncated> build(const Gibbs& gibbs, Cut cut, double most,
                                        const Context& context);
  static Truncated of_listed(const Gibbs& gibbs, const Context& context);
  // How many entries `build` would keep, judged on a few rows.
  static double estimate_entries(const Gibbs& gibbs, double depth);

  struct Row {
    std::span<const int> columns;
    View values;
  };
  Row operator[](int row) const {
    const SparseRows& band = bands_[row / kBandRows];
    const std::size_t begin = band.starts[row % kBandRows];
    const std::size_t count = band.starts[row % kBandRows + 1] - begin;
    return {{band.columns.data() + begin, count}, {band.values.data() + begin, count}};
  }
  int rows() const { return int(peaks.size()); }
  double entries() const { return entries_; }

  // Of the matrix with its columns times `factors` and 2^level. Without a rule, the rows alone.
  Sweep sweep(View factors, double level, const RowRule* rule, const Context& context) const;

  // Adds scale * change to the columns' bias, on the entries that were kept.
  void tilt(View change, double scale, const Context& context);

  Vector peaks;  // the logarithm of each row's largest entry

 private:
  std::vector<SparseRows> bands_;
  double entries_ = 0;
};

inline double dot(Truncated::Row row, const double* vector) {
  return add_up(row.values.size(),
                [&](std::size_t e) { return row.values[e] * vector[row.columns[e]]; });
}

inline void add_scaled(Truncated::Row row, double factor, double* sums) {
  for (std::size_t e = 0; e < row.values.size(); ++e)
    sums[row.columns[e]] += factor * row.values[e];
}

}  // namespace monge
