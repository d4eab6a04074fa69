#include "tui/model/list.h"

#include <stdlib.h>

int list_distance(enum action action, int height)
{
    int page = height > 1 ? height - 1 : 1, all = 1 << 30;
    const int distances[] = {
        [ACTION_UP] = -1,          [ACTION_DOWN] = 1,     [ACTION_PAGE_UP] = -page,
        [ACTION_PAGE_DOWN] = page, [ACTION_FIRST] = -all, [ACTION_LAST] = all,
    };
    return action < COUNT_OF(distances) ? distances[action] : 0;
}

void list_lay_out(struct list *list, struct area area, int count)
{
    int height = area.height > 1 ? area.height : 1;
    list->area = area;
    list->count = count;
    list->cursor = clamp(list->cursor, 0, count - 1);
    list->top = clamp(list->top, list->cursor - height + 1, list->cursor);
    list->top = clamp(list->top, 0, count - height);
}

void list_move(struct list *list, enum action action)
{
    int distance = list_distance(action, list->area.height);
    list->cursor += distance;
    if (abs(distance) > 1)
        list->top += distance;
    list_lay_out(list, list->area, list->count);
}

int list_row_at(const struct list *list, struct input input)
{
    int row = list->top + input.row - list->area.top;
    return area_holds(list->area, input.row, input.column) && row < list->count ? row : -1;
}

bool lists_click(struct list *lists, int count, int *focus, struct input input)
{
    for (int i = 0; i < count; i++) {
        int row = list_row_at(&lists[i], input);
        if (row < 0)
            continue;
        bool again = i == *focus && row == lists[i].cursor;
        *focus = i;
        lists[i].cursor = row;
        return again;
    }
    return false;
}
