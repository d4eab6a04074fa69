#include "collect/peers/budget.h"

#include <string.h>

#include "base/clock.h"

enum {
    /* The income is the greater of these parts: of the thread's other work, and of the time. */
    PART_OF_WORK = 16,
    PART_OF_TIME = 1000,
    PART_FORGIVEN = 100, /* of the time */
};

static const int64_t MOST_CREDIT = 3 * MILLISECOND, MOST_SAVED = 50 * MILLISECOND;
/* At first every wait is new. So much of the savings is only for queries. */
static const int64_t FIRST_SAVED = 10 * MILLISECOND;
static const int64_t START = 2 * SECOND, PER_THREAD = 200 * MICROSECOND;
static const int64_t FORGIVES_FOR = 5 * SECOND;
/* For the first reading of further large sets, whose workers would otherwise seem idle. */
static const int64_t START_GRANT = 150 * MILLISECOND;
static const int64_t first_credit[BUDGET_ACCOUNTS] = {
    [BUDGET_QUERIES] = 3 * MILLISECOND,
    [BUDGET_LISTINGS] = 5 * MILLISECOND,
    [BUDGET_HOLDERS] = 25 * MILLISECOND,
};
static const int64_t most_debt[BUDGET_ACCOUNTS] = {
    [BUDGET_QUERIES] = 3 * MILLISECOND,
    [BUDGET_LISTINGS] = 40 * MILLISECOND,
    [BUDGET_HOLDERS] = 3 * MILLISECOND,
};

static const int64_t shares[BUDGET_ACCOUNTS] = {
    [BUDGET_QUERIES] = 3,
    [BUDGET_LISTINGS] = 2,
    [BUDGET_HOLDERS] = 1,
};

/* Returns how much of the amount it had room for. */
static int64_t deposit(struct budget *budget, enum budget_account account, int64_t amount)
{
    int64_t taken = clock_earlier(amount, MOST_CREDIT - budget->credit[account]);
    if (taken <= 0)
        return 0;
    budget->credit[account] += taken;
    return taken;
}

/* By their shares, to the accounts that have room. The rest is saved. */
static void pay(struct budget *budget, int64_t income)
{
    int64_t takers = 0;
    for (int i = 0; i < BUDGET_ACCOUNTS; i++)
        takers += budget->credit[i] < MOST_CREDIT ? shares[i] : 0;
    budget->saved += income;
    for (enum budget_account i = 0; takers && i < BUDGET_ACCOUNTS; i++)
        budget->saved -= deposit(budget, i, income * shares[i] / takers);
    for (enum budget_account i = 0; i < BUDGET_ACCOUNTS; i++)
        budget->saved -=
            deposit(budget, i, budget->saved - (i == BUDGET_QUERIES ? 0 : FIRST_SAVED));
    budget->saved = clock_earlier(budget->saved, MOST_SAVED);
}

/* One listing can cost more than is forgiven at once. The rest is forgiven as time passes. */
static void add_forgivable(struct budget *budget, int64_t amount, int64_t now)
{
    int64_t lacking = MOST_CREDIT / 2 - budget->credit[BUDGET_LISTINGS];
    if (now < budget->forgives_until)
        amount -= deposit(budget, BUDGET_LISTINGS, clock_earlier(amount, lacking));
    budget->forgivable = clock_earlier(budget->forgivable + amount, MOST_CREDIT);
}

/* Pays off enough for jobs to go on, and not so much that optional ones start. */
static void draw_grant(struct budget *budget)
{
    int64_t excess = -most_debt[BUDGET_LISTINGS] / 2 - budget->credit[BUDGET_LISTINGS];
    int64_t drawn = excess > 0 ? clock_earlier(excess, budget->grant) : 0;
    budget->credit[BUDGET_LISTINGS] += drawn;
    budget->grant -= drawn;
}

void budget_begin(struct budget *budget, int64_t now)
{
    if (!budget->paid_at) {
        memcpy(budget->credit, first_credit, sizeof first_credit);
        budget->saved = FIRST_SAVED;
        budget->grant = START_GRANT;
        budget->began = budget->paid_at = now;
    }
    int64_t cpu_time = clock_cpu_time(), passed = now - budget->paid_at;
    int64_t by_work = (cpu_time - budget->cpu_time) / PART_OF_WORK;
    pay(budget, by_work > passed / PART_OF_TIME ? by_work : passed / PART_OF_TIME);
    add_forgivable(budget, passed / PART_FORGIVEN, now);
    if (now - budget->began < START)
        draw_grant(budget);
    memcpy(budget->credit_before, budget->credit, sizeof budget->credit);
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

void budget_add_thread(struct budget *budget)
{
    if (budget->paid_at - budget->began < START)
        budget->saved += PER_THREAD - deposit(budget, BUDGET_QUERIES, PER_THREAD);
}

void budget_forgive(struct budget *budget)
{
    budget_use(budget, budget->account);
    int64_t debt = budget->credit[BUDGET_LISTINGS] < 0 ? -budget->credit[BUDGET_LISTINGS] : 0;
    budget->forgives_until = budget->paid_at + debt * PART_FORGIVEN + FORGIVES_FOR;
    for (int i = 0; i < BUDGET_ACCOUNTS; i++) {
        int64_t spent = budget->credit_before[i] - budget->credit[i];
        int64_t forgiven = i == BUDGET_HOLDERS ? 0 : clock_earlier(spent, budget->forgivable);
        budget->credit[i] += forgiven;
        budget->forgivable -= forgiven;
    }
}

bool budget_allows(const struct budget *budget, enum budget_account account, enum budget_need need)
{
    int64_t floor = need == BUDGET_OPTIONAL ? MOST_CREDIT / 3
                    : need == BUDGET_NEEDED ? 0
                                            : -most_debt[account];
    return budget->credit[account] > floor;
}
