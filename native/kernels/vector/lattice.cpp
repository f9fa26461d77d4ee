#include "kernels/lattice.hpp"

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {
namespace {

using V = Vec<double>;
constexpr int L = kLanes<double>, S = kBrickSide;

inline V min(V a, V b) { return -max(-a, -b); }

// powers[k] = 2^(base + slope * u), for the k-th node u of an axis.
inline void progression(V base, V slope, V* powers, int stride) {
  const V ratio = exp2<double>(min(slope, splat(140.0)));
  V power = exp2<double>(base - kBrickReach * slope);
#pragma GCC unroll 8
  for (int k = 0; k < S; ++k, power *= ratio) powers[k * stride] = power;
}

// The last two axes span a plane of the brick, and in three dimensions the first counts planes.
template <int Dim>
void spread_in(int count, const double* const* offsets, const double* logs, double q,
               double* field) {
  constexpr int kPlanes = Dim == 3 ? S : 1, kBatch = 128 / L;
  for (int node = 0; node < kPlanes * S * S; ++node) field[node] = 0;
  V powers[Dim][S][kBatch];
  for (int first = 0; first < count; first += kBatch * L) {
    int used = 0;
    for (int j = first; used < kBatch && j < count; j += L, ++used) {
      for (int k = 0; k < Dim; ++k) {
        progression(k ? V{} : load(logs + j), q * load(offsets[k] + j), &powers[k][0][used],
                    kBatch);
      }
    }
    for (int line = 0; line < kPlanes * S; ++line) {
      V totals[S] = {};
      for (int v = 0; v < used; ++v) {
        V weight = powers[Dim - 2][line % S][v];
        if constexpr (Dim == 3) weight *= powers[0][line / S][v];
#pragma GCC unroll 8
        for (int c = 0; c < S; ++c) totals[c] += weight * powers[Dim - 1][c][v];
      }
#pragma GCC unroll 8
      for (int c = 0; c < S; ++c) field[line * S + c] += sum<double>(totals[c]);
    }
  }
}

template <int Dim>
inline V contract(const double* field, const V (*powers)[S]) {
  V lines[S] = {};
  for (int plane = 0; plane < (Dim == 3 ? S : 1); ++plane, field += S * S) {
#pragma GCC unroll 8
    for (int b = 0; b < S; ++b) {
      V line = field[b * S] * powers[Dim - 1][0];
#pragma GCC unroll 7
      for (int c = 1; c < S; ++c) line += field[b * S + c] * powers[Dim - 1][c];
      lines[b] += Dim == 3 ? line * powers[0][plane] : line;
    }
  }
  V total{};
#pragma GCC unroll 8
  for (int b = 0; b < S; ++b) total += lines[b] * powers[Dim - 2][b];
  return total;
}

// One row in each lane.
template <int Dim>
struct Rows {
  V x[Dim], total{}, squares{};
  double q;

  // The score of the brick's anchor, and where the midpoint to it lies in the brick.
  V meet(const Brick& brick, V* midpoint) const {
    V apart{};
    for (int k = 0; k < Dim; ++k) {
      const V gap = x[k] - brick.anchor[k];
      apart += gap * gap;
      midpoint[k] = 0.5 * gap + (brick.anchor[k] - brick.centre[k]);
    }
    return brick.level - q / 4 * apart;
  }

  V log_bound(const Brick& brick) const {
    V midpoint[Dim], bound = meet(brick, midpoint) + brick.ceiling;
    for (int k = 0; k < Dim; ++k) {
      const V peak = midpoint[k] * brick.stretch[k];
      const V u = max(min(peak, splat(kBrickReach)), splat(-kBrickReach)), gap = u - midpoint[k];
      bound += brick.curvature[k] * u * u - q * gap * gap;
    }
    return bound;
  }

  void add(const Brick& brick, V level, bool with_squares) {
    V midpoint[Dim], powers[Dim][S];
    const V score = meet(brick, midpoint) - level;
    for (int k = 0; k < Dim; ++k) {
      const V t = midpoint[k];
      progression((k ? V{} : score) - q * t * t, 2 * q * t, powers[k], 1);
    }
    total += contract<Dim>(brick.field, powers);
    for (int k = 0; with_squares && k < Dim; ++k) {
      V plain[S];
      for (int u = 0; u < S; ++u) {
        const V gap = x[k] - (brick.centre[k] + (u - kBrickReach));
        plain[u] = powers[k][u], powers[k][u] *= gap * gap;
      }
      squares += contract<Dim>(brick.field, powers);
      for (int u = 0; u < S; ++u) powers[k][u] = plain[u];
    }
  }
};

template <int Dim>
void gather_in(const BrickRows& given, const Brick* const* bricks, int count, double* bounds) {
  constexpr unsigned kAll = (1u << L) - 1;
  for (int first = 0; first < given.count; first += L) {
    Rows<Dim> rows;
    rows.q = given.q;
    for (int k = 0; k < Dim; ++k) rows.x[k] = load(given.x[k] + first);
    V level = splat(kLowest<double>);
    for (int b = 0; b < count; ++b) {
      const V bound = rows.log_bound(*bricks[b]);
      store(bounds + b * L, bound);
      level = max(level, bound);
    }
    for (int b = 0; b < count; ++b)
      store(bounds + b * L, exp2<double>(load(bounds + b * L) - level));
    // The largest bricks first, and then smaller ones until the rest cannot matter.
    for (V threshold = splat(1.0 / 16);;) {
      V rest{};
      for (int b = 0; b < count; ++b) {
        const V bound = load(bounds + b * L);
        if (at_least<double>(threshold, bound) == kAll) {
          rest += bound;
        } else {
          rows.add(*bricks[b], level, given.squares);
          store(bounds + b * L, V{});
        }
      }
      const V allowed = given.accuracy * rows.total;
      if (!at_least<double>(rest, allowed + 1e-300)) break;
      threshold = min(threshold, allowed) / 8;
    }
    const V logs = level + log2<double>(rows.total), means = rows.squares / rows.total;
    for (int lane = 0; lane < L && first + lane < given.count; ++lane) {
      given.log_sums[first + lane] = logs[lane];
      if (given.squares) given.squares[first + lane] = means[lane];
    }
  }
}

void spread(int dim, int count, const double* const* offsets, const double* logs, double q,
            double* field) {
  const FlushSubnormals flush;
  (dim == 3 ? spread_in<3> : spread_in<2>)(count, offsets, logs, q, field);
}

void gather(const BrickRows& rows, const Brick* const* bricks, int count, double* scratch) {
  const FlushSubnormals flush;
  (rows.dim == 3 ? gather_in<3> : gather_in<2>)(rows, bricks, count, scratch);
}

}  // namespace

template <class T>
const LatticeKernels<T>& lattice_kernels() {
  static constexpr LatticeKernels<T> table{spread, gather};
  return table;
}
template const LatticeKernels<double>& lattice_kernels();

}  // namespace monge::MONGE_ISA
