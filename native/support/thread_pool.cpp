#include "support/thread_pool.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace monge {
namespace {

// Passes follow each other within microseconds, sooner than a sleeping thread wakes.
template <class Ready>
void spin_briefly(Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!ready() && std::chrono::steady_clock::now() < deadline) {
  }
}

// Callers share the workers, of which there are as many as the largest request.
class Pool {
 public:
  void run(int helpers, const std::function<void()>& work,
           const std::function<void()>& while_waiting) {
    Job job{work, helpers};
    std::unique_lock lock(mutex_);
    grow(helpers);
    open_.push_back(&job);
    has_open_ = true;
    lock.unlock();
    posted_.notify_all();
    work();

    lock.lock();
    close(job);
    lock.unlock();
    const auto all_left = [&] { return job.running == 0; };
    spin_briefly(all_left);
    lock.lock();
    while (!finished_.wait_for(lock, std::chrono::milliseconds(20), all_left)) {
      lock.unlock();
      while_waiting();
      lock.lock();
    }
  }

 private:
  struct Job {
    const std::function<void()>& work;
    int seats;
    std::atomic<int> running{0};
  };

  void grow(int helpers) {
    try {
      for (; workers_ < helpers; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The system allows no more threads; the job gets done by those that exist.
    }
  }

  void close(Job& job) {
    std::erase(open_, &job);
    has_open_ = !open_.empty();
  }

  void serve() {
    const auto wanted = [this] { return has_open_.load(); };
    while (true) {
      spin_briefly(wanted);
      std::unique_lock lock(mutex_);
      posted_.wait(lock, wanted);
      Job& job = *std::ranges::min(open_, {}, [](Job* open) { return open->running.load(); });
      ++job.running;
      if (--job.seats == 0) close(job);
      lock.unlock();
      job.work();
      lock.lock();
      close(job);  // A job returns only when none of it is left to take.
      if (--job.running == 0) finished_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  std::vector<Job*> open_;  // those that can use another helper
  std::atomic<bool> has_open_{false};
  int workers_ = 0;
};

// Never destroyed: its threads are detached, and after a fork its locks may be held by nobody.
Pool* pool = new Pool;
#ifndef _WIN32  // which has no fork
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif

}  // namespace

void run_on_pool(int helpers, const std::function<void()>& job,
                 const std::function<void()>& while_waiting) {
  pool->run(helpers, job, while_waiting);
}

}  // namespace monge
