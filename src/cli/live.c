#include "cli/live.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "cli/viewer.h"
#include "symbols/symbolizer.h"

struct live {
    struct recorder *recorder;
    int64_t next_copy;
    /* A copy is joined and named on a third thread, or that would delay samples, or keys. */
    struct symbolizer *symbolizer;
    struct recording_copy copy;
    pthread_t namer;
    bool has_namer;
    _Atomic(struct profile *) named; /* on its way to the viewer */
    atomic_bool finished, released;  /* the latter while the target is let go for Ctrl-Z */
    bool recorded;
    struct error error;
};

bool live_check(struct error *error)
{
    if (viewer_is_usable())
        return true;
#ifdef HAVE_CURSES
    error_set(error, "--live needs a terminal that the viewer can use");
#else
    error_set(error, "--live needs the viewer, and this wallprof was built without it");
#endif
    return error_cure(error, "record with -o FILE, and open that with -i where there is one");
}

static void *name_copy(void *context)
{
    struct live *live = context;
    struct recording_copy *copy = &live->copy;
    history_join(&copy->history, copy->profile);
    struct profile *named = symbolizer_name(live->symbolizer, copy->profile, copy->sources);
    profile_free(copy->profile);
    profile_free(atomic_exchange(&live->named, named));
    /* Copies cost more as the profile grows: keep them to a twentieth of the time. */
    live->next_copy +=
        400 * MILLISECOND + 20 * clock_earlier(clock_now() - live->next_copy, 100 * MILLISECOND);
    return NULL;
}

static void round_done(void *context)
{
    struct live *live = context;
    if (live->has_namer && pthread_tryjoin_np(live->namer, NULL) != 0)
        return;
    live->has_namer = false;
    if (clock_now() < live->next_copy || atomic_load(&live->named))
        return;
    live->next_copy = clock_now();
    recorder_copy(live->recorder, &live->copy);
    if (!(live->has_namer = pthread_create(&live->namer, NULL, name_copy, live) == 0))
        name_copy(live);
}

static void suspended(void *context)
{
    struct live *live = context;
    atomic_store(&live->released, true);
    while (interrupt_wants_suspension())
        clock_sleep(10 * MILLISECOND);
    atomic_store(&live->released, false);
}

static void *record(void *context)
{
    struct live *live = context;
    struct record_observer observer = {
        .round_done = round_done, .suspended = suspended, .context = live};
    live->recorded = recorder_run(live->recorder, &observer, &live->error);
    if (live->has_namer)
        pthread_join(live->namer, NULL);
    if (!interrupt_wants_stop()) {
        recorder_copy(live->recorder, &live->copy);
        name_copy(live);
    }
    atomic_store(&live->finished, true);
    return NULL;
}

static struct profile *refresh(void *context, bool *finished)
{
    struct live *live = ((struct viewer_context *)context)->live;
    *finished = atomic_load(&live->finished);
    return atomic_exchange(&live->named, NULL);
}

/* Ctrl-Z stops both threads, so the target must be let go first. */
static void suspend(void *context)
{
    struct live *live = ((struct viewer_context *)context)->live;
    interrupt_request_suspension();
    int64_t deadline = clock_now() + 10 * SECOND;
    while (!atomic_load(&live->released) && !atomic_load(&live->finished) && clock_now() < deadline)
        clock_sleep(MILLISECOND);
}

static void resume(void *context)
{
    (void)context;
    interrupt_end_suspension();
}

bool live_run(const struct options *options, struct recorder *recorder, const struct profile *base,
              struct error *error)
{
    struct symbolizer_options symbols = {.symbols_only = true};
    struct live live = {.recorder = recorder, .symbolizer = symbolizer_new(&symbols)};
    struct viewer_context viewer = {options, recorder_target(recorder)->pid, .live = &live};
    /* The viewer handles signals, so the new thread starts with them blocked. Not SIGBUS:
     * safe_mmap() must catch it on the thread that reads a truncated file. */
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, record, &live);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if (failure) {
        symbolizer_close(live.symbolizer);
        errno = failure;
        return error_errno(error, "cannot start the recording thread");
    }

    struct tui_setup setup = {.base = base,
                              .options = options->view,
                              .refresh = refresh,
                              .before_suspend = suspend,
                              .after_suspend = resume};
    bool shown = viewer_show(&viewer, setup, error);
    interrupt_request_stop();
    pthread_join(thread, NULL);
    interrupt_reset();
    symbolizer_close(live.symbolizer);
    profile_free(atomic_load(&live.named));
    if (!live.recorded)
        *error = live.error;
    return shown && live.recorded;
}
