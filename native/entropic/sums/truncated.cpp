#include "entropic/sums/truncated.hpp"

#include <atomic>
#include <numeric>

#include "entropic/nearby/nearby.hpp"
#include "support/scramble.hpp"

namespace monge {
namespace {

// What came within the depth of its row's peak so far: a superset of what will be kept.
struct Candidates {
  struct Run {
    int row;  // within the band
    std::size_t begin, end;
  };
  explicit Candidates(Band band) : peaks(band.end - band.begin, -kInfinity) {}

  // Returns where the run begins.
  std::size_t add_run(int row, std::size_t count) {
    const std::size_t begin = runs.empty() ? 0 : runs.back().end;
    if (begin + count > scores.size()) {
      scores.resize(2 * (begin + count) + 4096);
      columns.resize(scores.size());
    }
    runs.push_back({row, begin, begin + count});
    return begin;
  }

  std::vector<Run> runs;
  Aligned<int> columns;
  Aligned<double> scores;
  Vector peaks;
};

template <class T>
Candidates scan(const Scores<T>& scores, Band band, int columns, double depth) {
  const ScoreKernels<T>& kernels = score_kernels<T>();
  Candidates found(band);
  int chosen[kTileColumns];
  for_each_stretch(scores, band, columns, [&](const Stretch<T>& s) {
    const double shift = scores.shift[s.row];
    double& peak = found.peaks[s.row - band.begin];
    peak = std::max(peak, s.peak + shift);
    const T threshold =
        std::min(T(peak - shift - depth), s.peak + shift == peak ? s.peak : T(kInfinity));
    if (s.peak < threshold || peak == -kInfinity) return;
    const int count = kernels.select(s.scores, s.width, threshold, chosen);
    const std::size_t begin = found.add_run(s.row - band.begin, count);
    for (int k = 0; k < count; ++k) {
      found.columns[begin + k] = s.column + chosen[k];
      found.scores[begin + k] = s.scores[chosen[k]] + shift;
    }
  });
  return found;
}

// For a band of at most kTileRows rows.
template <class T>
double count_near_peaks(const Scores<T>& scores, Band band, int columns, double depth) {
  std::vector<T> peaks(kTileRows, T(-kInfinity));
  for_each_stretch(scores, band, columns, [&](const Stretch<T>& s) {
    peaks[s.row - band.begin] = std::max(peaks[s.row - band.begin], s.peak);
  });
  double count = 0;
  int chosen[kTileColumns];
  for_each_stretch(scores, band, columns, [&](const Stretch<T>& s) {
    const T threshold = T(peaks[s.row - band.begin] - depth);
    if (s.peak >= threshold && s.peak > -kInfinity)
      count += score_kernels<T>().select(s.scores, s.width, threshold, chosen);
  });
  return count;
}

Candidates scan_listed(const Gibbs& gibbs, Band band) {
  const SparseRows& pairs = *gibbs.geometry.listed();
  Candidates found(band);
  for (int i = band.begin; i < band.end; ++i) {
    std::size_t place = found.add_run(i - band.begin, pairs.starts[i + 1] - pairs.starts[i]);
    for (std::size_t e = pairs.starts[i]; e < pairs.starts[i + 1]; ++e, ++place) {
      found.columns[place] = pairs.columns[e];
      found.scores[place] = gibbs.bias[pairs.columns[e]] - gibbs.scale * pairs.values[e];
      found.peaks[i - band.begin] = std::max(found.peaks[i - band.begin], found.scores[place]);
    }
  }
  return found;
}

Candidates scan_tree(const Gibbs& gibbs, const NearColumns& near, Band band, double depth) {
  Candidates found(band);
  for (int i = band.begin; i < band.end; ++i) {
    const std::size_t begin = found.scores.size();
    double& peak = found.peaks[i - band.begin];
    near.search(i, depth, [&](int column, double cost) {
      found.columns.push_back(column);
      found.scores.push_back(gibbs.bias[column] - gibbs.scale * cost);
      peak = std::max(peak, found.scores.back());
    });
    found.runs.push_back({i - band.begin, begin, found.scores.size()});
  }
  return found;
}

// Entries below a floor are raised to it, and drawn with the chance that makes up for that.
SparseRows sample_long_rows(const SparseRows& whole, Band band, double length) {
  SparseRows kept{{0}, {}, {}};
  for (int i = band.begin; i < band.end; ++i) {
    const std::size_t begin = whole.starts[i - band.begin], end = whole.starts[i - band.begin + 1];
    const View row = View(whole.values).subspan(begin, end - begin);
    double floor = double(row.size()) > length ? kInfinity : 0;
    for (int round = 0; round < 4 && floor > 0; ++round) {
      const double above =
          add_up(row.size(), [&](std::size_t e) { return double(row[e] >= floor); });
      floor = add_up(row.size(), [&](std::size_t e) { return row[e] < floor ? row[e] : 0; }) /
              std::max(length - above, 1.0);
    }
    for (std::size_t e = begin; e < end; ++e) {
      if (whole.values[e] < 0x1p-32 * scramble(i, whole.columns[e]) * floor) continue;
      kept.columns.push_back(whole.columns[e]);
      kept.values.push_back(std::max(whole.values[e], floor));
    }
    kept.starts.push_back(kept.values.size());
  }
  kept.columns.shrink_to_fit(), kept.values.shrink_to_fit();
  return kept;
}

SparseRows keep_near_peaks(Candidates found, double depth) {
  SparseRows kept{std::vector<std::size_t>(found.peaks.size() + 1, 0), {}, {}};
  for (Candidates::Run& run : found.runs) {
    const double peak = found.peaks[run.row];
    std::size_t end = run.begin;
    for (std::size_t e = run.begin; e < run.end; ++e) {
      const double score = found.scores[e] - peak;
      found.scores[end] = score;
      found.columns[end] = found.columns[e];
      end += score >= -depth;
    }
    run.end = end;
    kept.starts[run.row + 1] += end - run.begin;
  }
  std::partial_sum(kept.starts.begin(), kept.starts.end(), kept.starts.begin());
  kept.columns.resize(kept.starts.back());
  kept.values.resize(kept.starts.back());
  std::vector<std::size_t> next = kept.starts;
  for (const Candidates::Run& run : found.runs) {
    std::size_t& place = next[run.row];
    for (std::size_t e = run.begin; e < run.end; ++e, ++place) {
      kept.columns[place] = found.columns[e];
      kept.values[place] = found.scores[e];
    }
  }
  exponentiate(kept.values);
  return kept;
}

}  // namespace

std::optional<Truncated> Truncated::build(const Gibbs& gibbs, Cut cut, double most,
                                          const Context& context) {
  const double depth = cut.depth;
  const Geometry& geometry = gibbs.geometry;
  Truncated matrix;
  matrix.peaks.resize(geometry.rows);
  matrix.bands_.resize(band_count(geometry));
  std::atomic<std::size_t> entries{0};
  const auto collect = [&](auto scan_band) {
    for_each_band(geometry, context, [&](Band band) {
      if (double(entries) > most) return;
      SparseRows& kept = matrix.bands_[band.begin / kBandRows];
      Candidates found = scan_band(band);
      std::ranges::copy(found.peaks, &matrix.peaks[band.begin]);
      kept = keep_near_peaks(std::move(found), depth);
      if (cut.row_length < kInfinity) kept = sample_long_rows(kept, band, cut.row_length);
      entries += kept.values.size();
    });
  };
  if (geometry.listed()) {
    collect([&](Band band) { return scan_listed(gibbs, band); });
  } else if (listing_work(geometry, 0) < geometry.work() &&
             listing_work(geometry, estimate_entries(gibbs, depth)) < geometry.work()) {
    const NearColumns near(gibbs, context);
    collect([&](Band band) { return scan_tree(gibbs, near, band, depth); });
  } else {
    with_scores(gibbs, [&](const auto& scores) {
      collect([&](Band band) { return scan(scores, band, geometry.columns, depth); });
    });
  }
  matrix.entries_ = double(entries);
  if (matrix.entries_ > most) return std::nullopt;
  return matrix;
}

Truncated Truncated::of_listed(const Gibbs& gibbs, const Context& context) {
  return *build(gibbs, {500}, kInfinity, context);
}

double Truncated::estimate_entries(const Gibbs& gibbs, double depth) {
  const Geometry& geometry = gibbs.geometry;
  if (geometry.listed()) return double(geometry.listed()->values.size());
  return with_scores(gibbs, [&](const auto& scores) {
    const int blocks = (geometry.rows + kTileRows - 1) / kTileRows;
    // Large clouds are in a spatial order, so a block shows only one place.
    const int samples = std::clamp(blocks / 40, 1, blocks < 1000 ? 5 : 16);
    double entries = 0, rows = 0;
    for (int k = 0; k < samples; ++k) {
      const int begin = int(std::int64_t(2 * k + 1) * blocks / (2 * samples)) * kTileRows;
      const Band band{begin, std::min(begin + kTileRows, geometry.rows)};
      entries += count_near_peaks(scores, band, geometry.columns, depth);
      rows += band.end - band.begin;
    }
    return entries / rows * geometry.rows;
  });
}

void Truncated::tilt(View change, double scale, const Context& context) {
  context.parallel_for(bands_.size(), 40 * entries_, [&](std::size_t k) {
    SparseRows& band = bands_[k];
    take_logarithms(band.values);
    for (std::size_t row = 0; row + 1 < band.starts.size(); ++row) {
      const std::size_t begin = band.starts[row], end = band.starts[row + 1];
      double peak = -kInfinity;
      for (std::size_t e = begin; e < end; ++e) {
        peak = std::max(peak, band.values[e] += scale * change[band.columns[e]]);
      }
      for (std::size_t e = begin; e < end; ++e) band.values[e] -= peak;
      peaks[k * kBandRows + row] += peak;
    }
    exponentiate(band.values);
  });
}

Sweep Truncated::sweep(View factors, double level, const RowRule* rule,
                       const Context& context) const {
  Sweep result{Vector(rows()), {}};
  result.columns = sum_over_bands<double>(
      rows(), rule ? int(factors.size()) : 1, 10 * entries_, context,
      [&](Band band, double* columns) {
        for (int i = band.begin; i < band.end; ++i) {
          const Row row = (*this)[i];
          const double sum = result.log_row_sums[i] = dot(row, factors.data());
          if (rule) add_scaled(row, rule->factor(i, sum, peaks[i] + level), columns);
        }
      });
  return finish_sweep(std::move(result), peaks, factors, level, rule);
}

}  // namespace monge
