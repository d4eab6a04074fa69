/* Gzipped output. */
#ifndef WALLPROF_FORMAT_IO_GZIP_H
#define WALLPROF_FORMAT_IO_GZIP_H

#include <stdio.h>

/* A stream that compresses onto `out`. fclose() ends the gzip data and leaves `out` open, with any
 * write error on it. The same bytes always give the same result: no time is stored. It never packs
 * tighter than the reader allows. */
FILE *gzip_open(FILE *out);

#endif
