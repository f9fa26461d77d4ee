#include "support/context.hpp"

#include <algorithm>
#include <exception>
#include <mutex>

#include "support/thread_pool.hpp"

namespace monge {

namespace {
constexpr auto kPollInterval = std::chrono::milliseconds(50);
constexpr double kWorkPerThread = 1e5;
// Workers are slow to wake, and other libraries' threads spin on for a while after their own work.
// So a call that is over within this time gains only from large jobs.
constexpr auto kBriefCall = std::chrono::milliseconds(1);
constexpr double kWorkPerThreadInBriefCall = 2e6;
}  // namespace

Context::Context(int threads, std::function<bool()> should_stop)
    : threads_(std::max(threads, 1)), signal_(std::make_shared<Signal>()) {
  signal_->should_stop = std::move(should_stop);
  signal_->owner = std::this_thread::get_id();
  signal_->began = signal_->asked = std::chrono::steady_clock::now();
}

Context Context::serial() const {
  Context copy = *this;
  copy.threads_ = 1;
  return copy;
}

void Context::poll() const {
  if (signal_->stopped.load(std::memory_order_relaxed)) throw Interrupted{};
  if (!signal_->should_stop || std::this_thread::get_id() != signal_->owner) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - signal_->asked < kPollInterval) return;
  signal_->asked = now;
  if (signal_->should_stop()) {
    signal_->stopped = true;
    throw Interrupted{};
  }
}

void Context::parallel_for(std::size_t count, double work,
                           const std::function<void(std::size_t)>& task) const {
  int threads = int(std::min({double(threads_), double(count), work / kWorkPerThread}));
  if (threads > 1 && std::chrono::steady_clock::now() - signal_->began < kBriefCall) {
    threads = int(std::min<double>(threads, work / kWorkPerThreadInBriefCall));
  }
  if (threads <= 1) {
    for (std::size_t index = 0; index < count; ++index) {
      poll();
      task(index);
    }
    return;
  }
  std::atomic<std::size_t> next{0};
  std::mutex failure_mutex;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      next = count;
      const std::lock_guard lock(failure_mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  const auto drain = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      poll();
      task(index);
    }
  };
  run_on_pool(threads - 1, [&] { guarded(drain); }, [&] { guarded([&] { poll(); }); });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace monge
