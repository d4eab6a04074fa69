# The engine that follows the scheduler through perf events.
if HAVE_NATIVE
libwallprof_a_SOURCES += \
	src/engine/trace/blinker.c \
	src/engine/trace/blinker.h \
	src/engine/trace/crew.c \
	src/engine/trace/crew.h \
	src/engine/trace/kernel_names.c \
	src/engine/trace/kernel_names.h \
	src/engine/trace/ledger.c \
	src/engine/trace/ledger.h \
	src/engine/trace/pacer.c \
	src/engine/trace/pacer.h \
	src/engine/trace/record.c \
	src/engine/trace/record.h \
	src/engine/trace/sources.c \
	src/engine/trace/sources.h \
	src/engine/trace/stacks.c \
	src/engine/trace/stacks.h \
	src/engine/trace/stream.c \
	src/engine/trace/stream.h \
	src/engine/trace/tap.c \
	src/engine/trace/tap.h \
	src/engine/trace/trace.c \
	src/engine/trace/trace.h \
	src/engine/trace/tracepoints.c \
	src/engine/trace/tracepoints.h \
	src/engine/trace/track.c \
	src/engine/trace/track.h \
	src/engine/trace/wakers.c \
	src/engine/trace/wakers.h
UNIT_TESTS += tests/unit/trace_test
endif
