# Sampling through a gdbserver.
libwallprof_a_SOURCES += \
	src/engine/atlas.c \
	src/engine/atlas.h \
	src/engine/gdb/remote/mirror.c \
	src/engine/gdb/remote/mirror.h \
	src/engine/gdb/remote/remote.c \
	src/engine/gdb/remote/remote.h \
	src/engine/gdb/remote/stub.c \
	src/engine/gdb/remote/stub.h \
	src/engine/gdb/remote/survey.c \
	src/engine/gdb/remote/survey.h
