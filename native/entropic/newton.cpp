#include "entropic/newton.hpp"

#include <cmath>

namespace monge {
namespace {

constexpr int kMostIterations = 2000;
// A sample does not point the way well enough to be worth following closely.
constexpr double kRelativeResidual = 0.03, kRelativeResidualOfSample = 0.15;

// In partial transport the points that are not full share one potential, and move as one.
std::vector<char> sharing_cap(const NewtonSide& side) {
  std::vector<char> shared(side.potential.size(), false);
  for (std::size_t i = 0; i < shared.size() && side.marginal.mass; ++i) {
    shared[i] = side.required[i] < side.marginal.shares[i] * (1 - 1e-12);
  }
  return shared;
}

class Hessian {
 public:
  Hessian(const Truncated& plan, bool sampled, const NewtonSide& rows, const NewtonSide& columns,
          double epsilon, double damping)
      : plan_(plan),
        row_masses_(rows.actual),
        row_response_(1 / (1 + epsilon / rows.marginal.rho)),
        shared_rows_(sharing_cap(rows)),
        shared_columns_(sharing_cap(columns)),
        row_factors_(plan.rows()),
        own_(columns.actual.size(), 0.0),
        pooled_(own_.size(), 0.0),
        diagonal_(own_.size(), 0.0) {
    for (int i = 0; i < plan.rows(); ++i) {
      const Truncated::Row row = plan[i];
      if (row.values.empty()) continue;
      const double inverse = 1 / total(row.values);
      row_factors_[i] = shared_rows_[i] ? 0 : row_response_ * row_masses_[i] * inverse * inverse;
      for (std::size_t e = 0; e < row.values.size(); ++e) {
        const double mass = row_masses_[i] * row.values[e] * inverse;
        own_[row.columns[e]] += mass;
        diagonal_[row.columns[e]] += mass - row_factors_[i] * row.values[e] * row.values[e];
        if (shared_rows_[i]) pooled_[row.columns[e]] += mass;
      }
    }
    pooled_total_ = total(pooled_);
    // What a column gets from beyond the plan holds it in place. A sampled plan also moves some
    // mass between columns by chance, and that must not count.
    const double chance = sampled ? 2 : 1;
    for (std::size_t j = 0; j < own_.size(); ++j) {
      // The model holds for a few epsilon. A lone column that is far off would ask for thousands.
      const double off =
          std::min(std::abs(columns.actual[j] / (columns.required[j] + 1e-290) - 1), 1.0);
      const double restraint = damping * (1 + 100 * off) + 0.3 * off * off;
      const double extra = (epsilon / columns.marginal.rho + restraint) * columns.required[j] +
                           std::max(columns.actual[j] - chance * own_[j], 0.0);
      own_[j] += extra;
      diagonal_[j] = std::max(diagonal_[j], 0.0) + extra + 1e-290;
      if (shared_columns_[j]) shared_diagonal_ += diagonal_[j];
    }
  }

  Vector multiply(View vector, const Context& context) const {
    Vector product = sum_over_bands<double>(
        plan_.rows(), int(own_.size()), 10 * plan_.entries(), context,
        [&](Band band, double* sums) {
          for (int i = band.begin; i < band.end; ++i) {
            const Truncated::Row row = plan_[i];
            add_scaled(row, -row_factors_[i] * dot(row, vector.data()), sums);
          }
        });
    const double pooled = pooled_total_ > 0 ? inner(pooled_, vector) / pooled_total_ : 0;
    for (std::size_t j = 0; j < own_.size(); ++j)
      product[j] += own_[j] * vector[j] - pooled * pooled_[j];
    return product;
  }

  // Jacobi's. It also gives the columns that share a potential the same change.
  Vector precondition(View residual) const {
    double shared = 0;
    for (std::size_t j = 0; j < own_.size(); ++j) shared += shared_columns_[j] ? residual[j] : 0;
    Vector result(own_.size());
    for (std::size_t j = 0; j < own_.size(); ++j) {
      result[j] = shared_columns_[j] ? shared / shared_diagonal_ : residual[j] / diagonal_[j];
    }
    return result;
  }

 private:
  const Truncated& plan_;
  View row_masses_;
  double row_response_;
  std::vector<char> shared_rows_, shared_columns_;
  Vector row_factors_, own_, pooled_, diagonal_;
  double pooled_total_ = 0, shared_diagonal_ = 0;
};

}  // namespace

NewtonStep newton_step(const Truncated& plan, bool sampled, const NewtonSide& rows,
                       const NewtonSide& columns, double epsilon, double damping,
                       const Context& context) {
  const Hessian hessian(plan, sampled, rows, columns, epsilon, damping);
  const std::size_t m = columns.actual.size();
  NewtonStep step{Vector(m, 0.0), 0};
  Vector residual(m);
  for (std::size_t j = 0; j < m; ++j) residual[j] = columns.required[j] - columns.actual[j];
  const double enough = (sampled ? kRelativeResidualOfSample : kRelativeResidual) *
                        distance(columns.required, columns.actual);
  Vector direction = hessian.precondition(residual);
  double size = inner(residual, direction);
  const double first_size = size;
  for (int iteration = 0; iteration < kMostIterations && size > 1e-12 * first_size; ++iteration) {
    context.poll();
    const Vector product = hessian.multiply(direction, context);
    step.work += 10 * plan.entries() + 50.0 * m;
    const double curvature = inner(direction, product);
    if (!(curvature > 0)) break;
    const double length = size / curvature;
    double left = 0;
    for (std::size_t j = 0; j < m; ++j) {
      step.change[j] += epsilon * length * direction[j];
      residual[j] -= length * product[j];
      left += std::abs(residual[j]);
    }
    if (left <= enough) break;
    const Vector preconditioned = hessian.precondition(residual);
    const double next_size = inner(residual, preconditioned);
    for (std::size_t j = 0; j < m; ++j)
      direction[j] = preconditioned[j] + next_size / size * direction[j];
    size = next_size;
  }
  return step;
}

}  // namespace monge
