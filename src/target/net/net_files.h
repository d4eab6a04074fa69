/* The tables of sockets in /proc/PID/net, which anyone may read for any network namespace. They
 * have no times, and no peers of Unix sockets. */
#ifndef WALLPROF_TARGET_NET_NET_FILES_H
#define WALLPROF_TARGET_NET_NET_FILES_H

#include <stdio.h>

#include "target/net/sock_diag.h"

/* For fclose(); or NULL. */
FILE *net_file_open(pid_t tid, enum socket_table table);
/* As sock_diag_step(). */
enum listing_step net_file_step(FILE *file, enum socket_table table, socket_receiver *receive,
                                void *context);

/* The number of sockets in a table of TCP, listeners included; SIZE_MAX if that is not known. */
size_t net_file_count_tcp(pid_t tid, enum socket_table table);

#endif
