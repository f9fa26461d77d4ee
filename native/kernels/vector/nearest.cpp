#include "kernels/nearest.hpp"

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {
namespace {

template <class T>
void find(const T* queries, int width, const T* targets, int count, T* nearest) {
  constexpr int L = kLanes<T>;
  static_assert(kNearestPadding % (2 * L) == 0);
  for (int first = 0; first < width; first += 2 * L) {
    Vec<T> best[2] = {splat(kLowest<T>), splat(kLowest<T>)}, index[2] = {}, j{};
    for (const T* target = targets; target < targets + 4 * count; target += 4, j += T(1)) {
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        const T* query = queries + first + half * L;
        const Vec<T> score = target[3] + load(query) * target[0] + load(query + width) * target[1] +
                             load(query + 2 * width) * target[2];
        index[half] = score > best[half] ? j : index[half];
        best[half] = max(best[half], score);
      }
    }
    store(nearest + first, index[0]);
    store(nearest + first + L, index[1]);
  }
}

// Minus the squared distances from a query to the children of a node or the points of a leaf.
template <class T>
class Scores {
 public:
  Scores(const Corners<T>& leaf, const T* query) {
    measure([&](int k, int lane) { return load(leaf.at[k] + lane) - query[k]; });
  }
  Scores(const typename NestedBoxes<T>::Node& node, const T* query) {
    measure([&](int k, int lane) {
      const Vec<T> raised = max(load(node.low.at[k] + lane), splat(query[k]));
      const Vec<T> high = load(node.high.at[k] + lane);
      return (raised < high ? raised : high) - query[k];
    });
  }

  T best() const {
    Vec<T> top = parts_[0];
    for (int part = 1; part < kParts; ++part) top = max(top, parts_[part]);
    return largest<T>(top);
  }

  unsigned reaching(T score) const {
    unsigned children = 0;
    for (int part = 0; part < kParts; ++part) {
      children |= at_least<T>(parts_[part], splat(score)) << (part * kLanes<T>);
    }
    return children;
  }

  // The first child if no score is finite, since the last ones may be unused.
  unsigned first_with(T score) const {
    return __builtin_ctz(reaching(score) | 1u << kBoxBranches) % kBoxBranches;
  }

 private:
  static constexpr int kParts = kBoxBranches / kLanes<T>;

  template <class Gap>
  void measure(Gap gap_in) {
#pragma GCC unroll 24
    for (int i = 0; i < kBoxDim * kParts; ++i) {
      const Vec<T> gap = gap_in(i / kParts, i % kParts * kLanes<T>);
      parts_[i % kParts] -= gap * gap;
    }
  }

  Vec<T> parts_[kParts] = {};
};

// Few children are near enough, so listing some whether or not they are spares most branches.
inline Visit* list_children(Visit parent, unsigned children, Visit* visits) {
  do {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      *visits = {parent.query, parent.box * kBoxBranches + __builtin_ctz(children | 1u << 31)};
      visits += children != 0;
      children &= children - 1;
    }
  } while (children);
  return visits;
}

// Each level is done for all the queries in turn, so that no step waits for the one before.
template <class T>
void search(const NestedBoxes<T>& boxes, const T* queries, int count, bool has_guesses,
            std::uint32_t* places, Visit* visits, Visit* next_visits) {
  std::uint32_t leaves[kQueriesAtOnce];
  for (int i = 0; i < count; ++i) leaves[i] = has_guesses ? places[i] / kBoxBranches : 0;
  for (int level = boxes.n_levels - 1; level >= 0 && !has_guesses; --level) {
    for (int i = 0; i < count; ++i) {
      const Scores<T> scores(boxes.levels[level][leaves[i]], queries + i * kBoxDim);
      leaves[i] = leaves[i] * kBoxBranches + scores.first_with(scores.best());
    }
  }
  T best[kQueriesAtOnce];
  const auto try_leaf = [&](Visit visit) {
    const Scores<T> scores(boxes.leaves[visit.box], queries + visit.query * kBoxDim);
    const T score = scores.best(), known = best[visit.query];
    const std::uint32_t place = visit.box * kBoxBranches + scores.first_with(score);
    places[visit.query] ^= (places[visit.query] ^ place) & -std::uint32_t(score > known);
    best[visit.query] = score > known ? score : known;
  };
  Visit* end = visits;
  for (std::uint32_t i = 0; i < std::uint32_t(count); ++i) {
    // Finite, so that no unused box ever reaches it.
    best[i] = -T(__FLT_MAX__), places[i] = 0;
    try_leaf({i, leaves[i]});
    *end++ = {i, 0};
  }
  for (int level = boxes.n_levels - 1; level >= 0; --level) {
    Visit* const first = next_visits;
    for (const Visit* visit = visits; visit < end; ++visit) {
      const std::uint32_t i = visit->query, tried = leaves[i] - visit->box * kBoxBranches;
      const Scores<T> scores(boxes.levels[level][visit->box], queries + i * kBoxDim);
      const unsigned done = unsigned(level == 0 && tried < kBoxBranches) << tried % kBoxBranches;
      next_visits = list_children(*visit, scores.reaching(best[i]) & ~done, next_visits);
    }
    end = next_visits, next_visits = visits, visits = first;
  }
  for (const Visit* visit = visits; visit < end; ++visit) try_leaf(*visit);
}

}  // namespace

template <class T>
const NearestKernels<T>& nearest_kernels() {
  static constexpr NearestKernels<T> table{find<T>, search<T>};
  return table;
}
template const NearestKernels<float>& nearest_kernels();

}  // namespace monge::MONGE_ISA
