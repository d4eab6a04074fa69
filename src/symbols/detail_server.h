/* What runs in the detail process, and the messages to and from it. */
#ifndef WALLPROF_SYMBOLS_DETAIL_SERVER_H
#define WALLPROF_SYMBOLS_DETAIL_SERVER_H

#include "base/channel.h"
#include "symbols/module_table.h"
#include "symbols/symbolizer.h"

/* Serves the packets that come on the socket, until its end. */
void detail_server_run(int fd, const struct symbolizer_options *options);

/* As detail_process_request(). It marks the modules as having gone. */
void detail_pack_request(const struct profile *profile, struct known_module *const *modules,
                         struct packet *packet);
/* The module must have gone. There is no answer. */
void detail_pack_forget(const struct known_module *module, struct packet *packet);

/* `received` has the bytes that have come on the socket. If they are a whole answer, it is emptied;
 * if not, the result is NULL. */
struct profile *detail_take_answer(struct packet *received);

#endif
