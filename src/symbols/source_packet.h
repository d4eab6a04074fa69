/* Carries a slice's symbol sources from the sampling process to the one that names it.
 *
 * A module's files are sent unless the slice before had them too. So the receiver may forget any
 * module but those of the last slice, and the two need no other agreement. */
#ifndef WALLPROF_SYMBOLS_SOURCE_PACKET_H
#define WALLPROF_SYMBOLS_SOURCE_PACKET_H

#include "base/channel.h"
#include "symbols/module_table.h"
#include "symbols/symbol_sources.h"

/* Remembers which files the namer has been sent. */
struct source_sender;

/* Call it before any image is opened: it makes them keep their descriptors. */
NEVER_NULL struct source_sender *source_sender_new(void);
/* Accepts NULL. */
void source_sender_free(struct source_sender *sender);
/* Appends what naming the slice needs, and takes over `sources`. Every packet must reach
 * slice_namer_name(), in order. It is quick, and keeps no pointer to an image. */
void source_sender_pack(struct source_sender *sender, const struct profile *slice,
                        struct symbol_sources *sources, struct packet *packet);

/* Adds the slice's new modules to the table. Fills `modules`, by module id, for those that frames
 * are in. The result has only the sources of processes. */
NEVER_NULL struct symbol_sources *sources_unpack(struct packet *packet, const struct profile *slice,
                                                 struct module_table *table,
                                                 struct known_module **modules);

#endif
