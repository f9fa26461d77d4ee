#include "support/recycling.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "support/pages.hpp"

namespace monge {
namespace {

constexpr std::size_t kSmallest = 64 << 10, kMostBytes = 32 << 20, kMostBlocks = 24;
constexpr std::size_t kSmallestOnHugePages = 4 << 20;

struct Block {
  char* start;
  std::size_t bytes;
};

// Plain data, so that an array which outlives the program's end can still be returned.
Block kept[kMostBlocks];  // the oldest first
std::size_t n_kept, kept_bytes;
// Nobody waits for it, since the thread that holds it may have been left behind by a fork.
std::atomic_flag is_busy;

bool is_recycled([[maybe_unused]] std::size_t bytes) {
#ifdef __SANITIZE_ADDRESS__  // which must see each array's true end and lifetime
  return false;
#else
  return bytes >= kSmallest && bytes <= kMostBytes / 2;
#endif
}

// Eight sizes to each doubling, so that problems of nearly equal size share their blocks.
std::size_t size_for(std::size_t bytes) {
  const std::size_t step = std::bit_floor(bytes) / 8;
  return is_recycled(bytes) ? (bytes + step - 1) / step * step : bytes;
}

Block remove(std::size_t index) {
  const Block block = kept[index];
  std::copy(kept + index + 1, kept + n_kept, kept + index);
  --n_kept, kept_bytes -= block.bytes;
  return block;
}

void release(Block block) { AlignedAllocator<char>().deallocate(block.start, block.bytes); }

}  // namespace

void* take_block(std::size_t bytes) {
  bytes = size_for(bytes);
  char* start = nullptr;
  if (is_recycled(bytes) && !is_busy.test_and_set(std::memory_order_acquire)) {
    for (std::size_t k = n_kept; k-- > 0 && !start;) {
      if (kept[k].bytes == bytes) start = remove(k).start;
    }
    is_busy.clear(std::memory_order_release);
  }
  if (start) return start;
  start = AlignedAllocator<char>().allocate(bytes);
  if (bytes >= kSmallestOnHugePages) prefer_huge_pages(start, bytes);
  return start;
}

void return_block(void* start, std::size_t bytes) {
  const Block block{static_cast<char*>(start), size_for(bytes)};
  if (!is_recycled(bytes) || is_busy.test_and_set(std::memory_order_acquire)) return release(block);
  while (n_kept == kMostBlocks || kept_bytes + block.bytes > kMostBytes) release(remove(0));
  kept[n_kept++] = block, kept_bytes += block.bytes;
  is_busy.clear(std::memory_order_release);
}

}  // namespace monge
