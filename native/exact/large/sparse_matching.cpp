#include "exact/large/sparse_matching.hpp"

#include <atomic>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

namespace monge {
namespace {

constexpr Price kUnreached = std::numeric_limits<Price>::max();
constexpr std::size_t kMostBlocks = 256, kLeastBlock = 4096;
constexpr std::size_t kLargestNearbySearch = 256;
// A shared search ends once this share of the trees hold a free column.
constexpr double kWantedShare = 0.3;
// Within a window a column may be settled several times, so each should hold few of them.
constexpr std::size_t kWindows = 16;

}  // namespace

SparseMatching::SparseMatching(std::span<const Price> g, Price step)
    : shift_(std::bit_width(std::max((g.size() - 1) / kMostBlocks, kLeastBlock - 1))),
      step_(step),
      reach_(4 * std::min(step, kLargestPrice / 8)),
      rows_(g.size()),
      blocks_(home(int(g.size()) - 1) + 1),
      post_(int(blocks_.size())),
      beyond_(g.size()) {
  columns_.reserve(g.size());
  for (const Price price : g) columns_.push_back({price, kUnreached});
}

const SparseMatching::Link& SparseMatching::cheapest(int row) const {
  return *std::ranges::min_element(links(row), {}, [&](const Link& link) { return net(link); });
}

void SparseMatching::list(int row, std::span<const Link> links) {
  rows_[row].links = links;
  Link& match = rows_[row].match;
  if (match.column >= 0 && f(row) < net(match)) {
    columns_[std::exchange(match.column, -1)].owner = -1;
  }
}

void SparseMatching::lower(int column, Price g) {
  columns_[column].g = g;
  if (const int row = owner(column); row >= 0) list(row, links(row));
}

SparseMatching::Outcome SparseMatching::augment(int searches, const Context& context) {
  free_rows_.clear(), free_columns_.clear();
  for (int k = 0; k < int(rows_.size()); ++k) {
    if (partner(k) < 0) free_rows_.push_back(k);
    if (owner(k) < 0) free_columns_.push_back(k);
  }
  for (std::size_t most = 4; most <= kLargestNearbySearch && !free_rows_.empty(); most *= 4) {
    match_nearby(most, context);
  }
  if (!free_rows_.empty()) list_by_column();
  // A search from the rows leaves the free columns level, and one from the columns the free rows.
  // From one side alone, the best placed would take nearly all the others into its own tree.
  for (Price cap = reach_; !free_rows_.empty(); searches -= 2) {
    if (reach_ > kLargestPrice / 2) return Outcome::overflowing;
    if (searches <= 0) return Outcome::paused;
    const bool starved = share_search(cap, context);
    if (!turn(context)) return Outcome::overflowing;
    if (!starved && !free_rows_.empty()) share_search(cap, context);
    if (!turn(context)) return Outcome::overflowing;
    if (starved) return reach_ *= 2, Outcome::starved;
  }
  return Outcome::complete;
}

// Returns whether it starved with the whole reach.
bool SparseMatching::share_search(Price& cap, const Context& context) {
  const auto [ends, limit, starved] = grow_trees(cap, context);
  const bool needs_arcs = starved && cap == reach_;
  for (std::size_t j = 0; needs_arcs && j < columns_.size(); ++j) {
    beyond_[j] = columns_[j].distance > cap;
  }
  context.parallel_for(
      blocks_.size(), 10.0 * columns_.size(),
      [this, most = limit](std::size_t block) { lower_potentials(blocks_[block], most); });
  for (const int j : ends) flip(j);
  drop_matched();
  // Looking no further than the last search had to saves most of the arcs.
  cap = std::min(starved ? 4 * cap : std::max(3 * limit, cap / 2) + 1, reach_);
  return needs_arcs;
}

void SparseMatching::list_by_column() {
  std::vector<std::size_t> ends(columns_.size() + 1, 0);
  for (const Row& row : rows_) {
    for (const Link& link : row.links) ++ends[link.column + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  turned_links_.resize(ends.back());
  turned_rows_.resize(rows_.size()), turned_columns_.resize(rows_.size());
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    turned_rows_[j].links = {turned_links_.data() + ends[j], ends[j + 1] - ends[j]};
  }
  for (int row = 0; row < int(rows_.size()); ++row) {
    for (const Link& link : links(row)) turned_links_[ends[link.column]++] = {link.cost, row};
  }
}

// Makes rows of the columns and columns of the rows. Returns whether the prices are in range.
bool SparseMatching::turn(const Context& context) {
  std::atomic<bool> in_range = true;
  context.parallel_for(blocks_.size(), 20.0 * rows_.size(), [&](std::size_t block) {
    const int last = int(std::min((block + 1) << shift_, rows_.size()));
    for (int k = int(block << shift_); k < last; ++k) {
      const Price price = partner(k) < 0 ? f(k) : net(rows_[k].match);
      if (std::abs(price) > kLargestPrice) in_range = false;
      turned_columns_[k] = {price, kUnreached, partner(k)};
      turned_rows_[k].match = {owner(k) < 0 ? 0 : rows_[owner(k)].match.cost, owner(k)};
    }
  });
  rows_.swap(turned_rows_), columns_.swap(turned_columns_), free_rows_.swap(free_columns_);
  return in_range;
}

void SparseMatching::drop_matched() {
  paths_ += std::erase_if(free_rows_, [&](int row) { return partner(row) >= 0; });
  std::erase_if(free_columns_, [&](int column) { return owner(column) >= 0; });
}

inline bool SparseMatching::improve(Block& block, const Label& label) {
  Column& column = columns_[label.column];
  if (label.distance >= column.distance) return false;
  if (column.distance == kUnreached) block.touched.push_back(label.column);
  column.distance = label.distance, column.origin = label.origin, column.source = label.source;
  return true;
}

// Makes the ways to all columns within the limit tight, and forgets the search.
void SparseMatching::lower_potentials(Block& block, Price limit) {
  for (const int j : block.touched) {
    Column& column = columns_[j];
    column.g -= std::max<Price>(limit - std::exchange(column.distance, kUnreached), 0);
  }
  block.touched.clear(), block.waiting.clear();
}

void SparseMatching::flip(int column) {
  while (column >= 0) {
    const int row = columns_[column].owner = columns_[column].origin;
    const Link& link = *std::ranges::find(links(row), column, &Link::column);
    column = std::exchange(rows_[row].match, link).column;
  }
}

// Most paths are short, and are quickest found one at a time.
void SparseMatching::match_nearby(std::size_t most, const Context& context) {
  // Blocks see each other's potentials as they were, which can only make them stop sooner.
  std::vector<Price> frozen(columns_.size());
  std::ranges::transform(columns_, frozen.begin(), &Column::g);
  std::vector<std::vector<int>> starts(blocks_.size());
  for (const int row : free_rows_) starts[home(cheapest(row).column)].push_back(row);
  context.parallel_for(blocks_.size(), 50.0 * most * free_rows_.size(), [&](std::size_t block) {
    for (const int row : starts[block]) search_nearby(row, block, most, frozen);
  });
  drop_matched();
}

// Dijkstra's search from one row, which gives up after `most` columns or at the block's edge.
void SparseMatching::search_nearby(int row, std::size_t index, std::size_t most,
                                   std::span<const Price> frozen) {
  Block& block = blocks_[index];
  Price limit = std::min(step_, reach_);
  const auto seen_net = [&](const Link& link) {
    return home(link.column) == index ? net(link) : link.cost - frozen[link.column];
  };
  Price base = -seen_net(std::ranges::min(links(row), {}, seen_net));
  int end = -1;
  for (std::size_t settled = 0; row >= 0; ++settled) {
    for (const Link& link : links(row)) {
      const Price distance = base + seen_net(link);
      if (distance > limit) continue;
      if (home(link.column) != index) {
        if (distance < limit) limit = distance, end = -1;
      } else if (improve(block, {distance, link.column, row, 0})) {
        if (columns_[link.column].owner < 0) {
          limit = distance, end = link.column;
        } else {
          block.queue.push({distance, link.column});
        }
      }
    }
    for (row = -1; row < 0 && !block.queue.empty();) {
      const auto [distance, j] = block.queue.pop();
      if (distance >= limit) break;
      if (distance > columns_[j].distance) continue;
      if (settled == most) {
        limit = distance, end = -1;
        break;
      }
      row = columns_[j].owner;
      base = distance - net(rows_[row].match);
    }
  }
  block.queue.clear();
  lower_potentials(block, limit);
  flip(end);
}

// A long path costs a search of nearly everything, so all free rows share one. Each grows a tree,
// and each tree that holds a free column gives a path.
SparseMatching::Harvest SparseMatching::grow_trees(Price cap, const Context& context) {
  for (const int row : free_rows_) {
    const Price least = f(row);
    for (const Link& link : links(row)) {
      Block& block = blocks_[home(link.column)];
      const Label label{net(link) - least, link.column, row, row};
      if (label.distance <= cap && improve(block, label)) {
        block.waiting.push_back({label.distance, link.column});
      }
    }
  }
  const std::size_t wanted = std::size_t(kWantedShare * free_rows_.size()) + 1;
  const std::size_t aim = columns_.size() / kWindows;
  const auto waits = [](const Block& block) { return !block.waiting.empty(); };
  for (Price window = 0, width = step_ / 256 + 1;; window = std::min(window + width, cap)) {
    const std::size_t settled = settle(window, cap, context);
    std::vector<int> ends = free_columns_;
    const std::size_t unreached =
        std::erase_if(ends, [&](int j) { return columns_[j].distance > window; });
    Price limit = 0;
    for (const int j : ends) limit = std::max(limit, columns_[j].distance);
    std::ranges::sort(
        ends, {}, [&](int j) { return std::tuple(columns_[j].source, columns_[j].distance, j); });
    const auto same_source = [&](int i, int j) { return columns_[i].source == columns_[j].source; };
    ends.erase(std::unique(ends.begin(), ends.end(), same_source), ends.end());
    if (ends.size() >= wanted || unreached == 0 || std::ranges::none_of(blocks_, waits)) {
      const bool starved = 3 * ends.size() < wanted && 2 * unreached > free_columns_.size();
      return {std::move(ends), limit, starved};
    }
    width = settled > aim ? width / 2 + 1 : settled < aim / 2 ? 2 * width : width;
  }
}

// Finds all distances within the window. Returns how many columns were scanned.
std::size_t SparseMatching::settle(Price window, Price cap, const Context& context) {
  std::vector<int> active(blocks_.size());
  std::iota(active.begin(), active.end(), 0);
  for (bool opening = true; !active.empty(); opening = false) {
    context.parallel_for(active.size(), 100.0 * columns_.size(),
                         [&](std::size_t k) { advance(active[k], opening, window, cap); });
    active = post_.deliver();
  }
  std::size_t settled = 0;
  for (Block& block : blocks_) settled += std::exchange(block.settled, 0);
  return settled;
}

void SparseMatching::advance(std::size_t index, bool opening, Price window, Price cap) {
  Block& block = blocks_[index];
  const auto offer = [&](const Label& label) {
    if (!improve(block, label)) return;
    if (label.distance <= window) return block.queue.push({label.distance, label.column});
    block.waiting.push_back({label.distance, label.column});
  };
  if (opening) {
    std::erase_if(block.waiting, [&](const Queue::Entry& entry) {
      if (entry.distance <= window && entry.distance == columns_[entry.node].distance)
        block.queue.push(entry);
      return entry.distance <= window;
    });
  }
  post_.read(index, offer);
  while (!block.queue.empty()) {
    const auto [distance, j] = block.queue.pop();
    const Column column = columns_[j];
    if (distance > column.distance || column.owner < 0) continue;
    ++block.settled;
    const Price base = distance - net(rows_[column.owner].match);
    for (const Link& link : links(column.owner)) {
      const Label label{base + net(link), link.column, column.owner, column.source};
      if (label.distance > cap) continue;
      const std::size_t other = home(link.column);
      other == index ? offer(label) : post_.send(index, other, label);
    }
  }
  block.queue.clear();
}

}  // namespace monge
