#include "format/svg/palette.h"

#include <math.h>

struct gradient {
    uint32_t from, to;
    const char *meaning;
};

static const struct gradient gradients[STATE_COUNT] = {
    [STATE_UNKNOWN] = {0x8fc98b, 0xd3e59a, "state not recorded"},
    [STATE_RUNNING] = {0xf4764a, 0xfcc24f, "running"},
    [STATE_RUNNABLE] = {0x55c6cc, 0x97e2e0, "waiting for a CPU"},
    [STATE_SLEEPING] = {0x7fadee, 0xb9d7f8, "waiting"},
    [STATE_DISK] = {0x9a8df0, 0xbfb4f7, "in disk wait"},
    [STATE_STOPPED] = {0x98a6bb, 0xbac5d5, "stopped"},
};

static const struct gradient grew = {0xfbdfda, 0xf4604f, NULL};
static const struct gradient shrank = {0xdbe7fa, 0x5c96f0, NULL};

static uint32_t blend(const struct gradient *gradient, double share)
{
    uint32_t color = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double from = gradient->from >> shift & 0xff;
        double to = gradient->to >> shift & 0xff;
        color |= (uint32_t)lround(from + (to - from) * share) << shift;
    }
    return color;
}

uint32_t color_of_state(enum thread_state state, double shade)
{
    return blend(&gradients[state], shade);
}

double shade_of_name(const char *name)
{
    /* Byte by byte, since hash_bytes() depends on the machine's byte order. */
    uint64_t hash = 0;
    for (; *name; name++)
        hash = hash * 131 + (unsigned char)*name;
    return (double)(hash_mix(0, hash) & 0xff) / 0xff;
}

uint32_t color_of_change(struct change change, double largest)
{
    if (change.noise || change.delta == 0)
        return COLOR_NEUTRAL;
    return blend(change.delta > 0 ? &grew : &shrank, sqrt(fmin(1, change.size / largest)));
}

const char *meaning_of_state(enum thread_state state)
{
    return gradients[state].meaning;
}
