// The one pool of worker threads. It grows on demand, and starts afresh in a forked child.
#pragma once

#include <functional>

namespace monge {

// Runs `job` on this thread and on up to `helpers` others, and calls `while_waiting` now and then
// until those that joined in have finished. Neither may throw. Helpers that are busy with another
// caller's job join when it ends, so this one must be able to finish alone.
void run_on_pool(int helpers, const std::function<void()>& job,
                 const std::function<void()>& while_waiting);

}  // namespace monge
