// Waits below C++ functions of many kinds. With -DAPART each is a real function; without, those
// marked EITHER are inlined, and must have the same names.
#include "target.h"

#include <utility>

#ifdef APART
#define EITHER FRAME
#else
#define EITHER __attribute__((always_inline)) inline
#endif

static volatile int steps;

FRAME static void rest()
{
    announce_ready();
    while (steps >= 0)
        pause();
}

template <int... Numbers> FRAME void long_name(std::integer_sequence<int, Numbers...>)
{
    rest();
    steps = 1;
}

namespace shop
{
struct Order {
    int size;

    EITHER bool operator<(const Order &other) const
    {
        long_name(std::make_integer_sequence<int, 500>());
        return size < other.size;
    }
};

template <typename Item> struct Sorter {
    EITHER void operator()(Item &item, unsigned long count)
    {
        steps = item < Item{static_cast<int>(count)};
    }
};

namespace
{
struct Clerk {
    EITHER void serve(const char *name, const unsigned long count, Order *order) const
    {
        Sorter<Order>()(*order, count);
        steps = *name != 0;
    }
};
} // namespace
} // namespace shop

typedef unsigned short Count;

EITHER static void local(Count count, int (*print)(const char *))
{
    shop::Order order{steps};
    shop::Clerk().serve("name", count, &order);
    print("served");
}

extern "C" {
EITHER void plain_c()
{
    local(2, puts);
    steps = 2;
}
}

int main()
{
    auto visit = [](int step) FRAME {
        plain_c();
        steps = step;
    };
    visit(steps);
    return 0;
}
