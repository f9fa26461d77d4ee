#include "graphs/kernighan_lin.hpp"

#include <array>
#include <queue>

namespace monge::graphs {
namespace {

constexpr int kPatience = 50;  // swaps without a new best total
constexpr int kSweeps = 5;

class Refinement {
  using Entry = std::pair<double, int>;

 public:
  Refinement(const Adjacency& graph, std::vector<int>& labels, const bool* allowed, int n_classes)
      : graph_(graph),
        labels_(labels),
        allowed_(allowed),
        n_classes_(n_classes),
        members_(n_classes),
        gains_(labels.size()),
        free_(labels.size(), false) {
    for (int node = 0; node < graph.size(); ++node) members_[labels[node]].push_back(node);
  }

  bool improve(int first, int second) {
    pair_ = {first, second};
    std::vector<int> nodes = std::move(members_[first]);
    nodes.insert(nodes.end(), members_[second].begin(), members_[second].end());
    queues_ = {};
    for (const int node : nodes) offer(node);

    // Moving one node updates its neighbours' gains, which accounts for the edge to its partner.
    std::vector<int> moved;
    std::size_t kept = 0;
    double total = 0, best = 0, handled = 0;
    while (moved.size() < kept + 2 * kPatience) {
      const int side = moved.size() % 2 ? side_of(moved.back()) : better_side();
      const int node = best_free(side);
      if (node < 0) break;
      total += gains_[node];
      handled += move(node);
      moved.push_back(node);
      if (moved.size() % 2 == 0 && total > best + 1e-12 * handled)
        best = total, kept = moved.size();
    }
    for (std::size_t k = kept; k < moved.size(); ++k) labels_[moved[k]] = other_class(moved[k]);

    members_[first].clear(), members_[second].clear();
    for (const int node : nodes) free_[node] = false, members_[labels_[node]].push_back(node);
    return kept > 0;
  }

 private:
  int side_of(int node) const { return labels_[node] == pair_[1]; }
  int other_class(int node) const { return pair_[1 - side_of(node)]; }

  void offer(int node) {
    const int own = labels_[node], other = other_class(node);
    if (!allowed_[std::size_t(node) * n_classes_ + other]) return;
    double gain = 0;
    for (auto e = graph_.starts[node]; e < graph_.starts[node + 1]; ++e) {
      const int label = labels_[graph_.neighbors[e]];
      gain += graph_.weights[e] * ((label == other) - (label == own));
    }
    free_[node] = true;
    queues_[side_of(node)].emplace(gains_[node] = gain, node);
  }

  int best_free(int side) {
    for (auto& queue = queues_[side]; !queue.empty(); queue.pop()) {
      const auto [gain, node] = queue.top();
      if (free_[node] && gain == gains_[node]) return node;
    }
    return -1;
  }

  int better_side() {
    const int first = best_free(0), second = best_free(1);
    return first >= 0 && (second < 0 || gains_[second] > gains_[first]);
  }

  // Returns the node's degree, as the size of the rounding in its gain.
  double move(int node) {
    free_[node] = false;
    labels_[node] = other_class(node);
    double degree = 0;
    for (auto e = graph_.starts[node]; e < graph_.starts[node + 1]; ++e) {
      const int next = graph_.neighbors[e];
      degree += graph_.weights[e];
      if (!free_[next]) continue;
      gains_[next] += (labels_[next] == labels_[node] ? -2 : 2) * graph_.weights[e];
      queues_[side_of(next)].emplace(gains_[next], next);
    }
    return degree;
  }

  const Adjacency& graph_;
  std::vector<int>& labels_;
  const bool* allowed_;
  const int n_classes_;
  std::vector<std::vector<int>> members_;
  Vector gains_;
  std::vector<char> free_;
  std::array<int, 2> pair_{};
  std::array<std::priority_queue<Entry>, 2> queues_;
};

}  // namespace

std::vector<int> kernighan_lin(const Adjacency& graph, std::vector<int> labels, const bool* allowed,
                               int n_classes, const Context& context) {
  Refinement refinement(graph, labels, allowed, n_classes);
  bool improved = true;
  for (int sweep = 0; sweep < kSweeps && improved; ++sweep) {
    improved = false;
    for (int first = 0; first < n_classes; ++first) {
      for (int second = first + 1; second < n_classes; ++second) {
        context.poll();
        improved |= refinement.improve(first, second);
      }
    }
  }
  return labels;
}

}  // namespace monge::graphs
