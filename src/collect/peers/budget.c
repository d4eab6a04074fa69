#include "collect/peers/budget.h"

#include <string.h>

#include "base/clock.h"

enum {
    /* The income is the greater of these parts: of the thread's other work, and of the time. */
    PART_OF_WORK = 10,
    PART_OF_TIME = 600,
};

static const int64_t most_credit[BUDGET_ACCOUNTS] = {
    [BUDGET_QUERIES] = 3 * MILLISECOND,
    [BUDGET_LISTINGS] = 3 * MILLISECOND,
    [BUDGET_HOLDERS] = 10 * MILLISECOND,
};

/* At first every wait is new. */
static const int64_t first_credit[BUDGET_ACCOUNTS] = {
    [BUDGET_QUERIES] = 10 * MILLISECOND,
    [BUDGET_LISTINGS] = 6 * MILLISECOND,
    [BUDGET_HOLDERS] = 12 * MILLISECOND,
};

/* In equal parts; what one account has no room for goes to the others. */
static void pay(struct budget *budget, int64_t income)
{
    for (int pass = 0; pass < BUDGET_ACCOUNTS; pass++) {
        int64_t takers = 0;
        for (int i = 0; i < BUDGET_ACCOUNTS; i++)
            takers += budget->credit[i] < most_credit[i];
        int64_t part = takers ? income / takers : 0;
        for (int i = 0; i < BUDGET_ACCOUNTS; i++) {
            int64_t room = most_credit[i] - budget->credit[i];
            int64_t paid = room > 0 ? clock_earlier(part, room) : 0;
            budget->credit[i] += paid;
            income -= paid;
        }
    }
}

void budget_begin(struct budget *budget, int64_t now)
{
    int64_t cpu_time = clock_cpu_time();
    int64_t by_work = (cpu_time - budget->cpu_time) / PART_OF_WORK;
    int64_t by_time = (now - budget->paid_at) / PART_OF_TIME;
    if (budget->paid_at)
        pay(budget, by_work > by_time ? by_work : by_time);
    else
        memcpy(budget->credit, first_credit, sizeof first_credit);
    budget->cpu_time = cpu_time;
    budget->paid_at = now;
    budget->account = BUDGET_QUERIES;
}

enum budget_account budget_use(struct budget *budget, enum budget_account account)
{
    enum budget_account former = budget->account;
    int64_t cpu_time = clock_cpu_time();
    budget->credit[former] -= cpu_time - budget->cpu_time;
    budget->cpu_time = cpu_time;
    budget->account = account;
    return former;
}

void budget_end(struct budget *budget)
{
    budget_use(budget, BUDGET_QUERIES);
}

bool budget_allows(const struct budget *budget, enum budget_account account, enum budget_need need)
{
    int64_t floor = need == BUDGET_NEW_WAIT       ? most_credit[account] / 3
                    : need == BUDGET_LASTING_WAIT ? 0
                                                  : -most_credit[account];
    return budget->credit[account] > floor;
}
