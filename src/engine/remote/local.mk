# The engine that samples through a gdbserver.
libwallprof_a_SOURCES += \
	src/engine/remote/file_cache.c src/engine/remote/file_cache.h \
	src/engine/remote/remote.c src/engine/remote/remote.h \
	src/engine/remote/thread_table.c src/engine/remote/thread_table.h
