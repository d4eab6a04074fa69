#include "symbols/unwind/frame_size.h"

#include <dwarf.h>
#include <stdlib.h>

#include "symbols/unwind/tables.h"

/* By DWARF's numbers. This file is also built where there is no struct architecture. */
static bool is_stack_pointer(unsigned machine, Dwarf_Word number)
{
    return (machine == EM_X86_64 && number == 7) || (machine == EM_AARCH64 && number == 31);
}

bool unwind_has_fixed_frame(const struct image *image, uint64_t image_address)
{
    struct tables tables;
    tables_open(&tables, image);
    Dwarf_Frame *row = tables_row(&tables, image_address);
    Dwarf_Op *cfa = NULL;
    size_t count = 0;
    bool fixed = row && dwarf_frame_cfa(row, &cfa, &count) == 0 && count == 1 &&
                 cfa->atom == DW_OP_bregx && is_stack_pointer(tables.header.e_machine, cfa->number);
    free(row);
    tables_close(&tables);
    return fixed;
}
