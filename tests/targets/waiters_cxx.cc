// Threads that wait for good, under templates, lambdas and inlined calls.
#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "target.h"

namespace office
{
template <typename Item> class Queue
{
  public:
    FRAME Item take()
    {
        std::unique_lock<std::mutex> hold(mutex);
        filled.wait(hold, [this] { return full; });
        return Item();
    }

  private:
    std::mutex mutex;
    std::condition_variable filled;
    bool full = false;
};

struct Clerk {
    FRAME void operator()(std::mutex &desk) const
    {
        std::lock_guard<std::mutex> hold(desk);
    }
};
} // namespace office

int main()
{
    office::Queue<long> queue;
    std::mutex desk;
    std::promise<int> never;
    std::lock_guard<std::mutex> hold(desk);
    std::thread taker([&] { queue.take(); });
    std::thread clerk(office::Clerk(), std::ref(desk));
    std::thread hoper(std::function<void()>([&] { never.get_future().wait(); }));
    std::thread sleeper([] { std::this_thread::sleep_for(std::chrono::hours(1)); });
    announce_ready();
    taker.join();
}
