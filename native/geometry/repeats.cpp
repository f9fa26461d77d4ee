#include "geometry/repeats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/compensated.hpp"

namespace monge {
namespace {

constexpr double kFewestPairs = 2e4, kWorthwhileShare = 0.8;

std::uint64_t hash_of(const double* point, int dim) {
  std::uint64_t hash = 0;
  for (int k = 0; k < dim; ++k) {
    // Adding zero makes the two zeros one.
    hash =
        (std::rotl(hash, 29) ^ std::bit_cast<std::uint64_t>(point[k] + 0.0)) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  }
  return hash;
}

// By the birthday effect, a scattered sample of a few times the root of the count shows repeats
// if there are many.
bool may_repeat(const PointSet& points) {
  const int count = int(12 * std::sqrt(points.size));
  if (count > points.size / 4) return true;
  std::vector<int> sample(count);
  for (int k = 0; k < count; ++k) {
    const double index = k;
    sample[k] = int(hash_of(&index, 1) % points.size);
  }
  std::ranges::sort(sample);
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return Repeats(*points.subset(sample), Vector(sample.size())).firsts.size() + 4 < sample.size();
}

}  // namespace

Repeats::Repeats(const PointSet& points, View given) : group_of(points.size) {
  std::vector<int> slots(std::bit_ceil(2 * std::size_t(points.size)), -1);
  const std::size_t mask = slots.size() - 1;
  std::vector<Compensated> totals;
  for (int i = 0; i < points.size; ++i) {
    std::size_t slot = hash_of(points[i], points.dim) & mask;
    while (slots[slot] >= 0 &&
           !std::equal(points[i], points[i] + points.dim, points[firsts[slots[slot]]])) {
      slot = (slot + 1) & mask;
    }
    if (slots[slot] < 0) {
      slots[slot] = int(firsts.size());
      firsts.push_back(i);
      totals.emplace_back();
    }
    totals[group_of[i] = slots[slot]] += given[i];
  }
  weights = tabulate(totals.size(), [&](std::size_t k) { return totals[k].value; });
}

Vector Repeats::of_groups(View values) const {
  return values.empty() ? Vector() : gather(values, firsts);
}

Vector Repeats::of_points(View values) const {
  return values.empty() ? Vector() : gather(values, group_of);
}

Merged::Merged(const Problem& original)
    : rows(*original.geometry->row_points(), original.a),
      columns(*original.geometry->column_points(), original.b),
      original_(original),
      f_(rows.of_groups(original.f)),
      g_(columns.of_groups(original.g)) {}

std::optional<Merged> Merged::of(const Problem& original) {
  const Geometry& geometry = *original.geometry;
  const double pairs = double(geometry.rows) * geometry.columns;
  if (!geometry.row_points() || geometry.grid() || pairs < kFewestPairs ||
      !(may_repeat(*geometry.row_points()) || may_repeat(*geometry.column_points()))) {
    return std::nullopt;
  }
  Merged merged(original);
  const double left = double(merged.rows.firsts.size()) * double(merged.columns.firsts.size());
  return left < kWorthwhileShare * pairs ? std::optional(std::move(merged)) : std::nullopt;
}

Problem Merged::problem() const {
  Problem merged = original_;
  merged.geometry = original_.geometry->subset(rows.firsts, columns.firsts);
  merged.a = rows.weights, merged.b = columns.weights, merged.f = f_, merged.g = g_;
  return merged;
}

void Merged::spread_potentials(Result& result) const {
  result.f = rows.of_points(result.f);
  result.g = columns.of_points(result.g);
}

}  // namespace monge
