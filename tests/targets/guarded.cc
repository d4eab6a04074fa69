// Threads that wait for a std::mutex, a std::shared_mutex and a std::condition_variable.
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "target.h"

namespace store
{
std::mutex journal;
std::shared_mutex index;
} // namespace store

static void await_work()
{
    std::mutex mutex;
    std::condition_variable work;
    std::unique_lock guard(mutex);
    work.wait(guard, [] { return false; });
}

int main()
{
    const std::scoped_lock held(store::journal, store::index);
    const std::thread writer([] { const std::lock_guard guard(store::journal); });
    const std::thread reader([] { const std::shared_lock guard(store::index); });
    const std::thread idler(await_work);
    announce_ready();
    for (;;)
        pause();
}
