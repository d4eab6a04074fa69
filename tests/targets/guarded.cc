// A thread that waits for a std::mutex and one that waits for a std::shared_mutex.
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "target.h"

namespace store
{
std::mutex journal;
std::shared_mutex index;
} // namespace store

int main()
{
    const std::scoped_lock held(store::journal, store::index);
    const std::thread writer([] { const std::lock_guard guard(store::journal); });
    const std::thread reader([] { const std::shared_lock guard(store::index); });
    announce_ready();
    for (;;)
        pause();
}
