#include "support/thread_pool.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

namespace monge {
namespace {

// Passes follow each other within microseconds, sooner than a sleeping thread wakes.
template <class Ready>
void spin_briefly(Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!ready() && std::chrono::steady_clock::now() < deadline) {
  }
}

class Pool {
 public:
  void run(int helpers, const std::function<void()>& job,
           const std::function<void()>& while_waiting) {
    if (busy_.exchange(true)) return job();
    grow(helpers);
    {
      const std::lock_guard lock(mutex_);
      job_ = &job;
      seats_ = helpers;
    }
    posted_.notify_all();
    job();

    std::unique_lock lock(mutex_);
    seats_ = 0;
    lock.unlock();
    const auto all_left = [this] { return running_ == 0; };
    spin_briefly(all_left);
    lock.lock();
    while (!finished_.wait_for(lock, std::chrono::milliseconds(20), all_left)) {
      lock.unlock();
      while_waiting();
      lock.lock();
    }
    busy_ = false;
  }

 private:
  void grow(int helpers) {
    try {
      for (; workers_ < helpers; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The system allows no more threads; the job gets done by those that exist.
    }
  }

  void serve() {
    const auto wanted = [this] { return seats_ > 0; };
    while (true) {
      spin_briefly(wanted);
      std::unique_lock lock(mutex_);
      posted_.wait(lock, wanted);
      --seats_;
      ++running_;
      const std::function<void()>& job = *job_;
      lock.unlock();
      job();
      lock.lock();
      seats_ = 0;  // A job returns only when none of it is left to take.
      if (--running_ == 0) finished_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  const std::function<void()>* job_ = nullptr;
  std::atomic<int> seats_{0}, running_{0};
  std::atomic<bool> busy_{false};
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
