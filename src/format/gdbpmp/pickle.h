/* The subset of Python's pickle that gdbpmp's files use. */
#ifndef WALLPROF_FORMAT_GDBPMP_PICKLE_H
#define WALLPROF_FORMAT_GDBPMP_PICKLE_H

#include <stdio.h>

#include "format/gdbpmp/objects.h"
#include "format/io/byte_stream.h"

/* Named as in Python's pickle module. */
enum opcode {
    OP_MARK = '(',
    OP_EMPTY_TUPLE = ')',
    OP_STOP = '.',
    OP_POP = '0',
    OP_BINFLOAT = 'G',
    OP_BININT = 'J',
    OP_BININT1 = 'K',
    OP_BININT2 = 'M',
    OP_NONE = 'N',
    OP_REDUCE = 'R',
    OP_BINSTRING = 'T',
    OP_SHORT_BINSTRING = 'U',
    OP_BINUNICODE = 'X',
    OP_EMPTY_LIST = ']',
    OP_APPEND = 'a',
    OP_BUILD = 'b',
    OP_GLOBAL = 'c',
    OP_APPENDS = 'e',
    OP_BINGET = 'h',
    OP_LONG_BINGET = 'j',
    OP_OBJ = 'o',
    OP_BINPUT = 'q',
    OP_LONG_BINPUT = 'r',
    OP_SETITEM = 's',
    OP_TUPLE = 't',
    OP_SETITEMS = 'u',
    OP_EMPTY_DICT = '}',
    OP_PROTO = 0x80,
    OP_NEWOBJ = 0x81,
    OP_TUPLE1 = 0x85,
    OP_TUPLE2 = 0x86,
    OP_TUPLE3 = 0x87,
    OP_NEWTRUE = 0x88,
    OP_NEWFALSE = 0x89,
    OP_LONG1 = 0x8a,
    OP_SHORT_BINUNICODE = 0x8c,
    OP_STACK_GLOBAL = 0x93,
    OP_MEMOIZE = 0x94,
    OP_FRAME = 0x95,
};

/* Reads up to and including the STOP opcode, as data only: nothing is ever called. */
bool pickle_read(struct byte_stream *input, struct objects *objects, struct error *error);

/* Writes the dict of threads and STOP in protocol 2; the caller has written PROTO. What gdbpmp
 * could not print is adapted: names, fractions and very deep stacks. */
void pickle_write(FILE *out, const struct profile *profile);

#endif
