#include "symbols/unwind/frame_facts.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/unwind/entry.h"

enum {
    ANSWERED = 1 << 16 /* beside the facts, of which there may be none */
};

/* By DWARF's numbers. This file is also built where there is no struct architecture. */
static bool is_stack_pointer(unsigned machine, Dwarf_Word number)
{
    return (machine == EM_X86_64 && number == 7) || (machine == EM_AARCH64 && number == 31);
}

static unsigned facts_from_table(struct tables *tables, uint64_t address)
{
    struct go_frame go;
    bool is_go = go_table_frame(&tables->go, address, &go);
    /* Go's tables are wrong where its code has switched stacks. */
    if (is_go && go.switches_stack)
        return 0;
    Dwarf_Frame *row = tables_row(tables, address);
    if (!row)
        return is_go && go.size == 0 ? FRAME_HIDES_CALLER : 0;
    Dwarf_Op *cfa = NULL;
    size_t count = 0;
    bool fixed = dwarf_frame_cfa(row, &cfa, &count) == 0 && count == 1 &&
                 cfa->atom == DW_OP_bregx &&
                 is_stack_pointer(tables->header.e_machine, cfa->number);
    free(row);
    return FRAME_HAS_TABLE | (fixed ? FRAME_FIXED_SIZE : 0);
}

static unsigned find_facts(struct tables *tables, uint64_t address)
{
    if (entry_is_fiber_start(tables, address + 1))
        return FRAME_OUTERMOST | FRAME_FIBER_START;
    return facts_from_table(tables, address) |
           (entry_point_in(tables, address) ? FRAME_OUTERMOST : 0);
}

static struct tables *tables_of(struct frame_facts *facts, const struct image *image)
{
    uint64_t *known = int_map_slot(&facts->tables, (uintptr_t)image);
    if (!*known) {
        struct tables *tables = must_malloc(sizeof *tables);
        tables_open(tables, image);
        *known = (uintptr_t)tables;
    }
    return (struct tables *)(uintptr_t)*known;
}

unsigned frame_facts_at(struct frame_facts *facts, const struct region *region, uint64_t address)
{
    if (!region || !region->image || !region->image->elf)
        return 0;
    address -= region->bias;
    uint64_t *known =
        int_map_slot(&facts->answers, hash_mix(hash_mix(0, (uintptr_t)region->image), address));
    if (!*known)
        *known = ANSWERED | find_facts(tables_of(facts, region->image), address);
    return (unsigned)(*known - ANSWERED);
}

void frame_facts_free(struct frame_facts *facts)
{
    for (size_t i = 0; i < facts->tables.count; i++) {
        struct tables *tables = (struct tables *)(uintptr_t)facts->tables.entries[i].value;
        tables_close(tables);
        free(tables);
    }
    int_map_free(&facts->tables);
    int_map_free(&facts->answers);
}
