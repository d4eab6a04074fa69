/* Encodes with ISA-L, as Ceph does. Its assembly has no unwind tables. */
#include <isa-l/erasure_code.h>

#include "target.h"

enum {
    DATA = 8,
    PARITY = 4,
    LENGTH = 1 << 16
};

static FRAME void encode(unsigned char *tables, unsigned char **chunks)
{
    ec_encode_data(LENGTH, DATA, PARITY, tables, chunks, chunks + DATA);
}

int main(void)
{
    unsigned char matrix[(DATA + PARITY) * DATA], tables[32 * DATA * PARITY];
    unsigned char *chunks[DATA + PARITY];
    for (int i = 0; i < DATA + PARITY; i++)
        chunks[i] = calloc(LENGTH, 1);
    gf_gen_cauchy1_matrix(matrix, DATA + PARITY, DATA);
    ec_init_tables(DATA, PARITY, matrix + DATA * DATA, tables);
    encode(tables, chunks);
    announce_ready();
    for (;;)
        encode(tables, chunks);
}
