// Three threads whose backtraces are awkward to read: operators, templates, a signal handler, and
// strings that look like the end of a frame. With an argument, the main thread also spins.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <functional>
#include <string>
#include <thread>

#include <pthread.h>
#include <unistd.h>

static std::atomic<int> parked;

[[gnu::noinline]] static void park()
{
    parked++;
    for (;;)
        pause();
}

namespace
{
struct Job {
    std::string text = "#1 (";
    [[gnu::noinline]] void operator()(const char *place, char mark)
    {
        text = place + std::string(1, mark);
        park();
    }
};
} // namespace

static void on_signal(int /*number*/)
{
    park();
}

[[gnu::noinline]] static void spin()
{
    while (parked)
        continue;
}

int main(int argc, char ** /*argv*/)
{
    signal(SIGUSR1, on_signal);
    std::thread([] {
        pthread_setname_np(pthread_self(), "a \"job\" 12");
        Job job;
        std::function<void(int)> call = [&](int) { job("x) at b.c:1 \" (", '('); };
        call(1);
    }).detach();
    std::thread([] { raise(SIGUSR1); }).detach();
    while (parked < 2)
        usleep(1000);
    puts("ready");
    fflush(stdout);
    if (argc > 1)
        spin();
    park();
}
