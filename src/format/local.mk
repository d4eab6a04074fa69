# File formats: a registry, and one file or folder per reader or writer.
libwallprof_a_SOURCES += \
	src/format/branches.c \
	src/format/branches.h \
	src/format/folded.c \
	src/format/folded.h \
	src/format/foreign.c \
	src/format/foreign.h \
	src/format/format.c \
	src/format/format.h \
	src/format/gdbpmp/gdbpmp.c \
	src/format/gdbpmp/gdbpmp.h \
	src/format/gdbpmp/objects.c \
	src/format/gdbpmp/objects.h \
	src/format/gdbpmp/opcodes.h \
	src/format/gdbpmp/pickle.h \
	src/format/gdbpmp/pickle_read.c \
	src/format/gdbpmp/pickle_write.c \
	src/format/gzip.c \
	src/format/gzip.h \
	src/format/json/cursor.c \
	src/format/json/cursor.h \
	src/format/json/emit.c \
	src/format/json/emit.h \
	src/format/json/json.h \
	src/format/json/read.c \
	src/format/json/schema.c \
	src/format/json/schema.h \
	src/format/json/write.c \
	src/format/limits.c \
	src/format/limits.h \
	src/format/plain.c \
	src/format/plain.h \
	src/format/source.c \
	src/format/source.h

include src/format/text/local.mk
