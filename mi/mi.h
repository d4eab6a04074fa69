/* A client library for gdb's machine interface, GDB/MI. It needs libc alone.
 *
 *     struct mi_connection *gdb = mi_connect(&process, NULL, NULL);
 *     struct mi_record *result;
 *     if (mi_call(gdb, deadline, &result, "-data-evaluate-expression %d*7", 6) == MI_OK)
 *         puts(mi_string(mi_find(result->results, "value")));
 *     else
 *         puts(mi_message(gdb));
 *     mi_record_free(result);
 *     mi_close(gdb, deadline);
 */
#ifndef MI_MI_H
#define MI_MI_H

#include "mi/connection.h"
#include "mi/parser.h"
#include "mi/quote.h"
#include "mi/record.h"
#include "mi/value.h"

#endif
