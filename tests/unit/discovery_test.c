#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/discovery.h"

enum {
    BEYOND_ALL_PIDS = 5000000
};

static void ended_pids_are_dropped_and_live_ones_kept(void **state)
{
    (void)state;
    struct discovery discovery;
    struct found_list found = {0}, alive = {0};
    discovery_init(&discovery, &(struct selection){0}, true);
    discovery_add(&discovery, &(struct found_process){.pid = getpid()});
    for (pid_t i = 0; i < 20000; i++) {
        discovery_add(&discovery, &(struct found_process){.pid = BEYOND_ALL_PIDS + i,
                                                          .birth = 1,
                                                          .reason = SELECTED_BY_DESCENT});
        if (i % 100 == 0)
            discovery_look(&discovery, true, &found);
    }
    assert_in_range(discovery.reported.count, 1, 1200);
    assert_in_range(discovery.family.births.count + discovery.family.lineage.count, 1, 1300);
    assert_non_null(int_map_find(&discovery.reported, (uint64_t)getpid()));
    discovery_list_alive(&discovery, &alive);
    assert_int_equal(alive.count, 1);
    free(alive.items);
    free(found.items);
    discovery_free(&discovery);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ended_pids_are_dropped_and_live_ones_kept)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
