#include "entropic/sums/pass.hpp"

#include <cmath>

namespace monge {
namespace {

// Costs are in units of one streamed pair of low-dimensional points in single precision.
constexpr double kSparseEntry = 5.5, kBuildSparseEntry = 45;  // besides its bytes
constexpr double kUsualUses = 16, kFewestUses = 2;
// The first steps at a new epsilon move the potentials most, and are often all that it needs.
constexpr int kStreamedCalls = 2;

// What each byte of a stored matrix costs, by the cache that can hold it.
struct ByteCosts {
  double writing, reading;
};
constexpr double kNearCache = 5e5, kLastCache = 1e7;
ByteCosts byte_costs(double bytes) {
  if (bytes < kNearCache) return {0, 0.06};
  return bytes < kLastCache ? ByteCosts{0.4, 0.2} : ByteCosts{2, 0.5};
}

}  // namespace

void Pass::reset(double epsilon, double accuracy) {
  scale_ = scale_of(epsilon);
  accuracy_ = accuracy;
  calls_ = 0;
  foreseen_.reset();
  uses_to_reconsider_ = kFewestUses;
  matrix_ = std::monostate{};
  nearby_.reset();
  work_ = geometry_->work();
  if (const GridGeometry* grid = as_separable(*geometry_)) {
    separable_.emplace(*grid, scale_);
    work_ = separable_->work();
  }
}

double Pass::work() const { return work_; }

// Deep enough for the many small entries of a row, and for the bias to move meanwhile.
double Pass::depth() const { return 12 - std::log2(accuracy_); }

Sweep Pass::sweep(View bias, const RowRule* rule) {
  if (separable_) return {separable_->log_row_sums(bias, context_), {}};
  const Gibbs gibbs{*geometry_, bias, scale_, accuracy_};
  if (calls_ == 0) {
    // A sweep over all pairs gives the columns too, and so saves a second pass.
    nearby_ = NearbyPass::choose(gibbs, rule && rows_fit_cache(*geometry_) ? 0.6 : 1);
    if (nearby_) work_ = nearby_->work();
  }
  double peak = 0;
  std::optional<Vector> factors;
  // A bias that has just drifted far is likely to do so again, so that call is streamed.
  const bool drifted = matrix_.index() > 0 && !(factors = factors_since_stored(bias, peak));
  if (drifted) matrix_ = std::monostate{}, uses_to_reconsider_ = kFewestUses;
  if (const double uses = expected_uses();
      matrix_.index() == 0 && (geometry_->listed() || (!drifted && uses >= uses_to_reconsider_))) {
    choose_route(gibbs, uses);
    uses_to_reconsider_ = 2 * uses;
    factors.emplace(bias.size(), 1.0);
    peak = 0;
  }
  ++calls_;
  return std::visit(
      [&]<class Matrix>(const Matrix& matrix) {
        if constexpr (std::is_same_v<Matrix, std::monostate>) {
          if (nearby_) return Sweep{nearby_->sums(gibbs, false, context_).log_sums, {}};
          if (rule && rows_fit_cache(*geometry_)) return stream_sweep(gibbs, *rule, context_);
          return Sweep{monge::log_row_sums(gibbs, context_), {}};
        } else {
          return matrix.sweep(*factors, peak, rule, context_);
        }
      },
      matrix_);
}

RowMeans Pass::row_means(View bias, View values, int channels) const {
  double peak = 0;
  if (const auto* stored = std::get_if<Stored<float>>(&matrix_)) {
    if (const std::optional<Vector> factors = factors_since_stored(bias, peak))
      return stored->row_means(*factors, peak, values, channels, context_);
  }
  return monge::row_means({*geometry_, bias, scale_, accuracy_}, values, channels, context_);
}

double Pass::expected_uses() const {
  const double most = std::max<double>(kUsualUses, calls_);
  return std::min(most, foreseen_.value_or(calls_ < kStreamedCalls ? 1 : most));
}

std::optional<Vector> Pass::factors_since_stored(View bias, double& peak) const {
  Vector drift(bias.size());
  double low = kInfinity;
  peak = -kInfinity;
  for (std::size_t j = 0; j < bias.size(); ++j) {
    drift[j] = bias[j] == -kInfinity ? -kInfinity : bias[j] - stored_bias_[j];
    peak = std::max(peak, drift[j]);
    if (stored_bias_[j] > -kInfinity) low = std::min(low, drift[j]);
  }
  if (!(peak - low <= drift_limit_)) return std::nullopt;
  exponentiate(drift, peak);
  return drift;
}

void Pass::choose_route(const Gibbs& gibbs, double uses) {
  stored_bias_.assign(gibbs.bias.begin(), gibbs.bias.end());
  if (geometry_->listed()) {
    matrix_ = Truncated::of_listed(gibbs, context_);
    drift_limit_ = 400;
    return;
  }
  with_scores(gibbs, [&]<class T>(const Scores<T>& scores) {
    const double bytes = double(sizeof(T)) * geometry_->rows * round_up(geometry_->columns, kPanel);
    const double all_pairs =
        geometry_->work() * sizeof(T) / 4 + 50.0 * (geometry_->rows + geometry_->columns);
    const double streamed = nearby_ ? 2 * nearby_->work() : all_pairs;
    const double dense = bytes * byte_costs(bytes).reading;
    const double dense_total =
        bytes > budget_ ? kInfinity : all_pairs + bytes * byte_costs(bytes).writing + uses * dense;
    const double best_other = std::min(dense_total, uses * streamed);
    // A matrix that sits in the cache is too quick for truncation to matter.
    const bool small = bytes < kNearCache / 8 && bytes <= budget_;
    const double entries = small ? kInfinity : Truncated::estimate_entries(gibbs, depth());
    const ByteCosts sparse = byte_costs(entries * kBytesPerEntry);
    const double per_use = kSparseEntry + kBytesPerEntry * sparse.reading;
    const double to_build = kBuildSparseEntry + 2 * kBytesPerEntry * sparse.writing;
    if (entries * kBytesPerEntry <= budget_ &&
        std::min(all_pairs, listing_work(*geometry_, entries)) +
                entries * (to_build + uses * per_use) <
            best_other) {
      if (auto kept = Truncated::build(gibbs, {depth()}, budget_ / kBytesPerEntry, context_)) {
        work_ = per_use * kept->entries();
        matrix_ = std::move(*kept);
        drift_limit_ = 24;
        return;
      }
    }
    work_ = nearby_ ? nearby_->work() : streamed;
    if (dense_total < uses * streamed) {
      matrix_.template emplace<Stored<T>>(scores, *geometry_, context_);
      drift_limit_ = Stored<T>::kRange;
      work_ = dense;
    }
  });
}

}  // namespace monge
