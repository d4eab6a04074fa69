#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/clock.h"
#include "collect/peers/budget.h"

/* Whether another may start so long after a listing that has left a debt. */
static bool allows_listing(int64_t debt, bool forgiven, int64_t after)
{
    struct budget budget = {0};
    budget_begin(&budget, SECOND);
    budget.saved = 0;
    budget.credit[BUDGET_LISTINGS] = -debt;
    if (forgiven)
        budget_forgive(&budget);
    budget_end(&budget);
    budget_begin(&budget, SECOND + after);
    return budget_allows(&budget, BUDGET_LISTINGS, BUDGET_OPTIONAL);
}

static void a_costly_listing_is_forgiven_at_a_hundredth_of_the_time(void **state)
{
    (void)state;
    assert_false(allows_listing(8 * MILLISECOND, true, SECOND / 2));
    assert_true(allows_listing(8 * MILLISECOND, true, SECOND));
    assert_true(allows_listing(80 * MILLISECOND, true, 9 * SECOND));
}

static void any_other_takes_longer_to_pay_for(void **state)
{
    (void)state;
    assert_false(allows_listing(8 * MILLISECOND, false, SECOND));
}

static void a_second_large_set_is_read_only_at_the_start(void **state)
{
    (void)state;
    for (int late = 0; late < 2; late++) {
        struct budget budget = {0};
        budget_begin(&budget, SECOND);
        budget.credit[BUDGET_LISTINGS] = -90 * MILLISECOND;
        budget_end(&budget);
        budget_begin(&budget, late ? 4 * SECOND : 2 * SECOND);
        assert_int_equal(budget_allows(&budget, BUDGET_LISTINGS, BUDGET_FINISH), !late);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_costly_listing_is_forgiven_at_a_hundredth_of_the_time),
        cmocka_unit_test(a_second_large_set_is_read_only_at_the_start),
        cmocka_unit_test(any_other_takes_longer_to_pay_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
