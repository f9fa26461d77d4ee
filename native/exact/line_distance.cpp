#include "exact/line_distance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "exact/level.hpp"
#include "kernels/dense.hpp"
#include "kernels/gibbs.hpp"
#include "support/recycling.hpp"
#include "support/sort.hpp"
#include "support/sums.hpp"

namespace monge {
namespace {

constexpr double kWhole = 0x1p60, kLightest = 0x1p20;
// So many points are sorted within the cache, and so many moves are added up at once.
constexpr std::size_t kSortedAtOnce = 4096, kMostStretches = 512, kMovesAtOnce = 512;

// Where each of some even stretches of the line begins, once `place(index, rank)` has put the
// points in the order of their stretches. The last entry is the end.
template <class Place>
std::vector<int> deal_out(View positions, Place place) {
  const int count = int(std::min(positions.size() / kSortedAtOnce + 1, kMostStretches));
  const auto [low, high] = dense_kernels<double>().range(positions.data(), positions.size());
  const double scale = count / std::max(high - low, 1e-300);
  const auto stretch = [=, low = low](double x) {
    return std::min(int((x - low) * scale), count - 1);
  };
  std::vector<int> starts(count + 2, 0);
  for (const double position : positions) ++starts[stretch(position) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (std::size_t i = 0; i < positions.size(); ++i) place(i, starts[stretch(positions[i]) + 1]++);
  starts.pop_back();
  return starts;
}

// The points that have mass in increasing order, after one that marks the beginning.
struct Stops {
  explicit Stops(const LinePoints& points)
      : positions(points.positions.size() + 1), ends(positions.size()) {
    const double scale = kWhole / points.total;
    if ((light = !(scale < kInfinity))) return;
    const auto mass = [this, scale, weights = points.weights](std::size_t i) {
      const double units = weights[i] * scale;
      if (units < kLightest && weights[i] > 0) light = true;
      return Mass(units + 0.5);
    };
    ends[0] = 0;
    if (points.positions.size() <= 4 * kSortedAtOnce) {
      append(points.positions, mass);
      return;
    }
    const std::vector<int> starts = deal_out(points.positions, [&](std::size_t i, int rank) {
      positions[rank + 1] = points.positions[i], ends[rank + 1] = mass(i);
    });
    for (std::size_t k = 0; k + 1 < starts.size(); ++k) {
      const int first = starts[k] + 1, last = starts[k + 1] + 1;
      const Vector own(positions.begin() + first, positions.begin() + last);
      const std::vector<Mass> masses(ends.begin() + first, ends.begin() + last);
      if (first < last) append(own, [&](int i) { return masses[i]; });
    }
  }

  template <class MassOf>
  void append(View unsorted, MassOf mass_of) {
    Aligned<int> order(unsorted.size());
    sort_order(unsorted.data(), int(order.size()), order.data());
    std::size_t next = count;
    Mass end = ends[next - 1];
    for (const int index : order) {
      const Mass mass = mass_of(index);
      positions[next] = unsorted[index], ends[next] = end += mass;
      next += mass > 0;
    }
    count = next;
  }

  Recycled<double> positions;
  Recycled<Mass> ends;  // the mass up to and including each
  std::size_t count = 1;
  bool light;  // whether a point is too light for its mass to be right
};

// The root of a sum of weighted powers, which are taken relative to the largest to stay in range.
class Norm {
 public:
  explicit Norm(double p) : p_(p) {}

  // Overwrites the lengths.
  void add(std::span<double> lengths, View weights) {
    const double longest = dense_kernels<double>().range(lengths.data(), lengths.size()).high;
    if (longest == 0) return;
    if (longest > unit_) sum_ *= std::pow(unit_ / longest, p_), unit_ = longest;
    const double unit = unit_, p = p_;
    for (double& length : lengths) length /= unit;
    if (p == 2) {
      for (double& length : lengths) length *= length;
    } else if (p != 1) {
      gibbs_kernels<double>().logarithm(lengths.data(), lengths.size());
      for (double& length : lengths) length *= p;
      gibbs_kernels<double>().raise(lengths.data(), lengths.size(), 0, -kInfinity);
    }
    sum_ += inner(lengths, weights);
  }
  double over(double whole) const { return unit_ * std::pow(sum_ / whole, 1 / p_); }

 private:
  double p_, unit_ = 0, sum_ = 0;
};

}  // namespace

std::optional<double> distance_on_line(const LinePoints& x, const LinePoints& y, double p) {
  const Stops from(x), to(y);
  if (from.light || to.light) return std::nullopt;
  const Mass slack = Mass(kWhole * 0x1p-50) + Mass(from.ends.size() + to.ends.size());
  Norm norm(p);
  Mass done = 0, crumbs = 0;
  std::size_t i = 1, j = 1;
  // So many moves cannot run past the end of either side.
  while (const std::size_t count = std::min({from.count - i, to.count - j, kMovesAtOnce})) {
    double lengths[kMovesAtOnce], masses[kMovesAtOnce];
    for (std::size_t k = 0; k < count; ++k) {
      const Mass sent = from.ends[i], received = to.ends[j],
                 moved = std::min(sent, received) - done;
      lengths[k] = std::abs(from.positions[i] - to.positions[j]), masses[k] = double(moved);
      if (moved <= slack) [[unlikely]] {
        const Mass smaller = std::min(sent - from.ends[i - 1], received - to.ends[j - 1]);
        if (moved < smaller >> 20) lengths[k] = 0, crumbs += moved;  // left by rounding
      }
      // Which side's stop ends first cannot be predicted, so there is no branch on it.
      i += sent <= received, j += received <= sent, done += moved;
    }
    norm.add({lengths, count}, {masses, count});
  }
  return norm.over(double(done - crumbs));
}

}  // namespace monge
