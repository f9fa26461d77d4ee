#include "entropic/nearby/bricks.hpp"

#include "entropic/sums/gibbs.hpp"
#include "support/sums.hpp"

namespace monge {
namespace {

using Coordinates = PlaneTree::Coordinates;

// How many bits a column of a piece may gain on its best one across the brick. Doubles hold that.
constexpr double kMostGain = 200;

}  // namespace

BrickPieces BrickMaker::make(const Coordinates& centre) {
  PlaneTree::Box box{centre};
  box.half.fill(kBrickReach);
  const auto [best, least] = tree_.best(centre.data());
  columns_.clear();
  tree_.search_box(
      box, y_[best], least, 2 / q_ * std::log2(y_.size / accuracy_),
      [](const PlaneTree::Box&) { return false; },
      [&](const Coordinates& place, double net, int) {
        columns_.push_back({place, -q_ / 2 * net});
      });
  drop_the_weakest(-q_ / 2 * least);
  BrickPieces made;
  for (std::span<Column> left = columns_; !left.empty();) {
    const Column top = std::ranges::max(left, {}, &Column::score);
    const auto far = std::partition(left.begin(), left.end(), [&](const Column& column) {
      return gain(column, top.place) <= kMostGain;
    });
    add_piece({left.begin(), far}, centre, top.score, made);
    left = {far, left.end()};
  }
  return made;
}

// The most that a column gains on one at `from`, between the centre and any node.
double BrickMaker::gain(const Column& column, const Coordinates& from) const {
  double apart = 0;
  for (int k = 0; k < 3; ++k) apart += std::abs(column.place[k] - from[k]);
  return q_ * kBrickReach * apart;
}

// Fills weights_ with 2^(score - top), and returns the columns' mean place and their total weight.
Coordinates BrickMaker::weigh(std::span<const Column> columns, double top, double& weight) {
  weights_.resize(columns.size());
  std::ranges::transform(columns, weights_.begin(), &Column::score);
  exponentiate(weights_, top);
  weight = total(weights_);
  Coordinates mean{};
  for (std::size_t j = 0; j < columns.size(); ++j) {
    for (int k = 0; k < 3; ++k) mean[k] += weights_[j] * columns[j].place[k];
  }
  for (double& coordinate : mean) coordinate /= weight;
  return mean;
}

// By Jensen's inequality, the sum at any node is at least that of one column at the mean.
void BrickMaker::drop_the_weakest(double top) {
  constexpr int kBins = 128;
  double weight = 0;
  const Coordinates mean = weigh(columns_, top, weight);
  const double allowed = top + std::log2(accuracy_ * weight);
  // A column in bin k adds less than 2^-k of what all that are dropped may add.
  const auto bin = [&](const Column& column) {
    return int(std::clamp(allowed - column.score - gain(column, mean), 0.0, kBins - 1.0));
  };
  int counts[kBins] = {}, first = kBins;
  for (const Column& column : columns_) ++counts[bin(column)];
  for (double sum = 0; first > 1 && (sum += std::ldexp(counts[first - 1], 1 - first)) <= 1;)
    --first;
  std::size_t kept = 0;
  for (const Column column : columns_) columns_[kept] = column, kept += bin(column) < first;
  columns_.resize(kept);
}

void BrickMaker::add_piece(std::span<const Column> columns, const Coordinates& centre, double top,
                           BrickPieces& made) {
  const int dim = y_.dim, count = int(columns.size()), padded = round_up(count, kMostLanes);
  double weight = 0;
  const Coordinates anchor = weigh(columns, top, weight);
  Brick& brick = made.pieces.emplace_back();
  brick.level = top;
  // The bound on V is separable, and `flattening` divides by it.
  double flattening[3][kBrickSide], taper[kBrickSide];
  for (int k = 0; k < dim; ++k) {
    offsets_[k].assign(padded, 0.0);
    for (int j = 0; j < count; ++j) offsets_[k][j] = columns[j].place[k] - anchor[k];
    const double* v = offsets_[k].data();
    const double variance =
        add_up(count, [&](std::size_t j) { return weights_[j] * v[j] * v[j]; }) / weight;
    brick.centre[k] = centre[k], brick.anchor[k] = anchor[k];
    brick.level += q_ / 2 * (centre[k] - anchor[k]) * (centre[k] - anchor[k]);
    brick.curvature[k] = q_ * std::min(0.875, q_ * variance * std::numbers::ln2 / 2);
    brick.stretch[k] = q_ / (q_ - brick.curvature[k]);
    for (int u = 0; u < kBrickSide / 2; ++u) {
      const double square = (u - kBrickReach) * (u - kBrickReach);
      flattening[k][u] = flattening[k][kBrickSide - 1 - u] =
          std::exp2(-brick.curvature[k] * square);
      if (k == 0) taper[u] = taper[kBrickSide - 1 - u] = std::exp2(-q_ * square);
    }
  }
  weights_.assign(padded, -kInfinity);
  for (int j = 0; j < count; ++j) weights_[j] = columns[j].score - top;
  const int planes = dim == 3 ? kBrickSide : 1;
  double* field = made.fields.emplace_back(planes * kBrickSide * kBrickSide).data();
  const double* offsets[] = {offsets_[0].data(), offsets_[1].data(), offsets_[2].data()};
  lattice_kernels<double>().spread(dim, count, offsets, weights_.data(), q_, field);
  brick.field = field;

  double highest = 0;
  for (int line = 0; line < planes * kBrickSide; ++line, field += kBrickSide) {
    const int a = line / kBrickSide, b = line % kBrickSide;
    const double flat = flattening[dim - 2][b] * (dim == 3 ? flattening[0][a] : 1);
    const double tapered = taper[b] * (dim == 3 ? taper[a] : 1);
    double own = 0;
    for (int c = 0; c < kBrickSide; ++c) {
      own = std::max(own, field[c] * flattening[dim - 1][c]);
      field[c] *= tapered * taper[c];
    }
    highest = std::max(highest, flat * own);
  }
  // The sum of a bell curve over the integers is at most its peak plus its integral.
  for (int k = 0; k < dim; ++k) {
    highest *= 1 + std::sqrt(std::numbers::pi / ((q_ - brick.curvature[k]) * std::numbers::ln2));
  }
  brick.ceiling = std::log2(highest);
}

}  // namespace monge
