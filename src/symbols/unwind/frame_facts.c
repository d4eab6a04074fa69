#include "symbols/unwind/frame_facts.h"

#include <dwarf.h>
#include <stdlib.h>

#include "symbols/unwind/entry_points.h"

enum {
    ANSWERED = 1 << 16 /* beside the facts, of which there may be none */
};

/* By DWARF's numbers. This file is also built where there is no struct architecture. */
static bool is_stack_pointer(unsigned machine, Dwarf_Word number)
{
    return (machine == EM_X86_64 && number == 7) || (machine == EM_AARCH64 && number == 31);
}

static unsigned facts_from_table(struct cfi *cfi, uint64_t address)
{
    struct go_frame go;
    bool is_go = go_table_frame(&cfi->go, address, &go);
    /* Go's tables are wrong where its code has switched stacks. */
    if (is_go && go.switches_stack)
        return 0;
    Dwarf_Frame *row = cfi_row(cfi, address);
    if (!row)
        return is_go && go.size == 0 ? FRAME_HIDES_CALLER : 0;
    Dwarf_Op *cfa = NULL;
    size_t count = 0;
    bool fixed = dwarf_frame_cfa(row, &cfa, &count) == 0 && count == 1 &&
                 cfa->atom == DW_OP_bregx && is_stack_pointer(cfi->header.e_machine, cfa->number);
    free(row);
    return FRAME_HAS_TABLE | (fixed ? FRAME_FIXED_SIZE : 0);
}

static unsigned find_facts(struct cfi *cfi, uint64_t address)
{
    if (entry_is_fiber_start(cfi, address + 1))
        return FRAME_OUTERMOST | FRAME_FIBER_START;
    return facts_from_table(cfi, address) | (entry_point_in(cfi, address) ? FRAME_OUTERMOST : 0);
}

unsigned frame_facts(const struct address_space *space, uint64_t address)
{
    const struct region *region = address_space_find(space, address);
    if (!region || !region->image || !region->image->elf)
        return 0;
    struct cfi *cfi = cfi_of(region->image);
    uint64_t *known = int_map_slot(&cfi->facts, address - region->bias);
    if (!*known)
        *known = ANSWERED | find_facts(cfi, address - region->bias);
    return (unsigned)(*known - ANSWERED);
}
