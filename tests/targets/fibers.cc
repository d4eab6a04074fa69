// Threads that spin or sleep on a fiber's stack: one from makecontext, or with -DBOOST from
// Boost.Context.
#include <alloca.h>
#include <ucontext.h>

#include "target.h"

#ifdef BOOST
#include <boost/context/fiber.hpp>
#endif

static volatile size_t room = 100;

extern "C" FRAME void spin()
{
    while (room) {
    }
}

// Its frame has no fixed size.
extern "C" FRAME void nap()
{
    *static_cast<volatile char *>(alloca(room)) = 0;
    while (room)
        pause();
}

extern "C" FRAME void handle_request(int sleeps)
{
    if (sleeps)
        nap();
    else
        spin();
}

#ifdef BOOST
static void *run(void *sleeps)
{
    boost::context::fiber([sleeps](boost::context::fiber &&home) {
        handle_request(sleeps != nullptr);
        return std::move(home);
    }).resume();
    return nullptr;
}
#else
static void *run(void *sleeps)
{
    const size_t size = 64 << 10;
    ucontext_t home, fiber;
    getcontext(&fiber);
    fiber.uc_stack.ss_sp = malloc(size);
    fiber.uc_stack.ss_size = size;
    fiber.uc_link = &home;
    makecontext(&fiber, reinterpret_cast<void (*)()>(handle_request), 1, sleeps != nullptr);
    swapcontext(&home, &fiber);
    return nullptr;
}
#endif

int main(int, char **argv)
{
    start_thread_named("spinner", run, nullptr);
    start_thread_named("sleeper", run, argv);
    announce_ready();
    for (;;)
        pause();
}
