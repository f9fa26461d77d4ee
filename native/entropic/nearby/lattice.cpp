#include "entropic/nearby/lattice.hpp"

#include <unordered_map>

#include "entropic/nearby/bricks.hpp"
#include "geometry/spatial_order.hpp"

namespace monge {
namespace {

using Box = PlaneTree::Box;
using Coordinates = PlaneTree::Coordinates;
using Key = std::uint64_t;  // a brick's place along each axis

constexpr int kKeyBits = 21;
constexpr double kKeyMiddle = 1 << (kKeyBits - 1);
constexpr std::size_t kLargestGroup = 256, kRowsPerTask = 1024, kBricksPerTask = 8;
constexpr std::size_t kMostBricksPerGroup = 8192;
// The aliasing, the two truncations of a group, the two of a brick and the one of a row.
constexpr double kSourcesOfError = 6;

// Rows that lie close together, and the bricks that they may need.
struct Group {
  std::span<const int> rows;
  std::vector<Key> keys;
  std::vector<int> bricks;  // empty if the group is left out
};

class Lattice {
 public:
  Lattice(const Gibbs& gibbs, const Context& context)
      : context_(context),
        dim_(gibbs.geometry.dimension()),
        accuracy_(gibbs.accuracy / kSourcesOfError),
        q_(std::numbers::pi * std::numbers::pi / std::log(2.1 * dim_ / accuracy_) /
           std::numbers::ln2),
        step_(std::sqrt(q_ / (4 * gibbs.scale))),
        x_(in_steps(*gibbs.geometry.row_points(), gibbs.geometry.row_points()->mean)),
        y_(in_steps(*gibbs.geometry.column_points(), gibbs.geometry.row_points()->mean)),
        rows_(spatial_order(x_, context)),
        columns_(spatial_order(y_, context)),
        bias_(gibbs.bias) {}

  std::vector<int> sum(RowSums& sums) {
    std::vector<Group> groups = make_groups();
    const std::vector<BrickPieces> bricks = make_bricks(choose_bricks(groups));
    context_.parallel_for(groups.size(), 5e3 * x_.size,
                          [&](std::size_t k) { gather(groups[k], bricks, sums); });
    std::vector<int> left;
    for (const Group& group : groups) {
      if (group.bricks.empty()) left.insert(left.end(), group.rows.begin(), group.rows.end());
    }
    return left;
  }

 private:
  PointSet in_steps(const PointSet& points, View origin) const {
    Vector coordinates = points.coordinates;
    for (std::size_t i = 0; i < coordinates.size(); i += dim_) {
      for (int k = 0; k < dim_; ++k) coordinates[i + k] = (coordinates[i + k] - origin[k]) / step_;
    }
    return {std::move(coordinates), dim_};
  }

  // For scores of bias - share * q * |x - y|^2.
  PlaneTree tree(double share) const {
    const Vector potentials = tabulate(y_.size, [&](int j) { return bias_[j] / (share * q_); });
    return {y_, columns_, potentials, context_};
  }

  std::vector<Group> make_groups() const {
    const PlaneTree columns = tree(0.25);
    std::vector<std::vector<Group>> parts((rows_.size() + kRowsPerTask - 1) / kRowsPerTask);
    context_.parallel_for(parts.size(), 500.0 * x_.size, [&](std::size_t task) {
      const auto split = [&](auto& self, std::span<const int> rows) -> void {
        const Box box = Box::around(x_, rows);
        if (rows.size() <= kLargestGroup && std::ranges::max(box.half) <= 0.75 * kBrickSide) {
          return parts[task].push_back({rows, keys_for(box, columns), {}});
        }
        const std::size_t half = std::bit_floor(rows.size() - 1);
        self(self, rows.first(half)), self(self, rows.subspan(half));
      };
      const auto rest = std::span(rows_).subspan(task * kRowsPerTask);
      split(split, rest.first(std::min(kRowsPerTask, rest.size())));
    });
    std::vector<Group> groups;
    for (auto& part : parts) std::ranges::move(part, std::back_inserter(groups));
    return groups;
  }

  // Boxes around all columns that matter to any row in `rows`; several where the cloud is torn.
  std::vector<Box> partners(const Box& rows, const PlaneTree& columns) const {
    std::vector<Box> found;
    const auto within = [&](const Box& box, const Box& outer, double margin) {
      bool inside = true;
      for (int k = 0; k < dim_; ++k) {
        inside &= std::abs(box.centre[k] - outer.centre[k]) + box.half[k] <= outer.half[k] + margin;
      }
      return inside;
    };
    const auto take = [&](const Box& box) {
      const auto covers = [&](const Box& outer) { return within(box, outer, 0); };
      if (std::ranges::any_of(found, covers)) return true;
      if (std::ranges::max(box.half) > kBrickSide / 2) return false;
      const auto near = std::ranges::find_if(
          found, [&](const Box& outer) { return within(box, outer, 8 * kBrickSide); });
      if (near == found.end()) return found.push_back(box), true;
      for (int k = 0; k < dim_; ++k) {
        const double low = std::min(near->centre[k] - near->half[k], box.centre[k] - box.half[k]);
        const double high = std::max(near->centre[k] + near->half[k], box.centre[k] + box.half[k]);
        near->centre[k] = (low + high) / 2, near->half[k] = (high - low) / 2;
      }
      return true;
    };
    const auto [best, least] = columns.best(rows.centre.data());
    if (best < 0) return found;
    columns.search_box(rows, y_[best], least, 4 / q_ * std::log2(y_.size / accuracy_), take,
                       [&](const Coordinates& place, double, int) { take({place}); });
    return found;
  }

  // None, if they are too many or too far out.
  std::vector<Key> keys_for(const Box& rows, const PlaneTree& columns) const {
    const double margin = std::sqrt(std::log2(2 * dim_ / accuracy_) / q_);
    std::vector<Key> keys;
    for (const Box& box : partners(rows, columns)) {
      Key low[3] = {}, high[3] = {};
      double count = 1;
      for (int k = 0; k < dim_; ++k) {
        const double centre = (rows.centre[k] + box.centre[k]) / 2 / kBrickSide + kKeyMiddle + 0.5;
        const double half = ((rows.half[k] + box.half[k]) / 2 + margin) / kBrickSide;
        if (!(std::abs(centre - kKeyMiddle) + half < kKeyMiddle - 1)) return {};
        low[k] = Key(centre - half), high[k] = Key(centre + half);
        count *= double(high[k] - low[k] + 1);
      }
      if (double(keys.size()) + count > kMostBricksPerGroup) return {};
      for (Key c = low[2]; c <= high[2]; ++c) {
        for (Key b = low[1]; b <= high[1]; ++b) {
          for (Key a = low[0]; a <= high[0]; ++a)
            keys.push_back((c << kKeyBits | b) << kKeyBits | a);
        }
      }
    }
    if (!std::ranges::is_sorted(keys, std::less_equal{})) {
      std::ranges::sort(keys);
      keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    }
    return keys;
  }

  // The fullest groups get their bricks first, while the memory stays near that of the points.
  std::vector<Key> choose_bricks(std::vector<Group>& groups) const {
    const std::size_t most = (8192 + (x_.size + y_.size) / 24) * (dim_ == 2 ? kBrickSide : 1);
    std::vector<Group*> order;
    for (Group& group : groups) order.push_back(&group);
    std::ranges::stable_sort(order, std::greater{},
                             [](Group* group) { return group->rows.size(); });
    std::unordered_map<Key, int> numbers;
    std::vector<Key> chosen;
    const auto known = [&](Key key) { return numbers.contains(key); };
    for (Group* group : order) {
      context_.poll();
      const std::vector<Key> keys = std::move(group->keys);
      if (chosen.size() >= most && !std::ranges::all_of(keys, known)) continue;
      group->bricks.reserve(keys.size());
      for (const Key key : keys) {
        const auto [entry, fresh] = numbers.try_emplace(key, int(chosen.size()));
        if (fresh) chosen.push_back(key);
        group->bricks.push_back(entry->second);
      }
    }
    return chosen;
  }

  std::vector<BrickPieces> make_bricks(const std::vector<Key>& keys) const {
    const PlaneTree columns = tree(0.5);
    std::vector<BrickPieces> bricks(keys.size());
    const std::size_t tasks = std::min<std::size_t>(
        (keys.size() + kBricksPerTask - 1) / kBricksPerTask, 16 * context_.threads());
    context_.parallel_for(tasks, 5e3 * y_.size, [&](std::size_t task) {
      BrickMaker maker(y_, columns, q_, accuracy_);
      for (std::size_t b = task; b < keys.size(); b += tasks) {
        context_.poll();
        Coordinates centre{};
        for (int k = 0; k < dim_; ++k) {
          centre[k] =
              kBrickSide * (double(keys[b] >> k * kKeyBits & ((1 << kKeyBits) - 1)) - kKeyMiddle);
        }
        bricks[b] = maker.make(centre);
      }
    });
    return bricks;
  }

  void gather(const Group& group, const std::vector<BrickPieces>& all, RowSums& sums) const {
    if (group.bricks.empty()) return;
    std::vector<const Brick*> bricks;
    for (const int b : group.bricks) {
      for (const Brick& piece : all[b].pieces) bricks.push_back(&piece);
    }
    const int count = int(group.rows.size());
    double x[3][kLargestGroup], logs[kLargestGroup], squares[kLargestGroup];
    for (int r = 0; r < round_up(count, kMostLanes); ++r) {
      for (int k = 0; k < dim_; ++k) x[k][r] = x_[group.rows[std::min(r, count - 1)]][k];
    }
    const bool with_costs = !sums.mean_costs.empty();
    Aligned<double> scratch(bricks.size() * kMostLanes);
    lattice_kernels<double>().gather(
        {dim_, count, {x[0], x[1], x[2]}, q_, accuracy_, logs, with_costs ? squares : nullptr},
        bricks.data(), int(bricks.size()), scratch.data());
    // Given a pair, the node is normal about its midpoint with this variance.
    const double variance = 1 / (2 * q_ * std::numbers::ln2);
    const double log_integral = dim_ * std::log2(2 * std::numbers::pi * variance) / 2;
    for (int r = 0; r < count; ++r) {
      sums.log_sums[group.rows[r]] = logs[r] - log_integral;
      if (with_costs)
        sums.mean_costs[group.rows[r]] = 4 * step_ * step_ * (squares[r] - dim_ * variance);
    }
  }

  const Context& context_;
  const int dim_;
  const double accuracy_;
  const double q_;  // in steps, a pair scores bias - q / 4 * |x - y|^2
  const double step_;
  const PointSet x_, y_;
  const std::vector<int> rows_, columns_;
  const View bias_;
};

}  // namespace

std::vector<int> sum_through_lattice(const Gibbs& gibbs, RowSums& sums, const Context& context) {
  return Lattice(gibbs, context).sum(sums);
}

}  // namespace monge
