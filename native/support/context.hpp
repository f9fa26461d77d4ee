// What a computation may use, and how it learns that it should stop.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <thread>

namespace monge {

struct Interrupted {};

class Context {
 public:
  // `should_stop` is asked a few times a second, on the constructing thread alone.
  explicit Context(int threads, std::function<bool()> should_stop = {});

  int threads() const { return threads_; }
  // The same stop signal with one thread, for work that is itself a parallel task.
  Context serial() const;
  // Throws Interrupted once the computation should stop. Costs one reading of the clock.
  void poll() const;

  // Runs task(0) to task(count - 1) on the shared pool and rethrows the first exception.
  // `work` counts the simple operations in all tasks: small jobs stay on this thread.
  void parallel_for(std::size_t count, double work,
                    const std::function<void(std::size_t)>& task) const;

 private:
  struct Signal {
    std::function<bool()> should_stop;
    std::thread::id owner;
    std::chrono::steady_clock::time_point began, asked;
    std::atomic<bool> stopped{false};
  };
  int threads_;
  std::shared_ptr<Signal> signal_;
};

}  // namespace monge
