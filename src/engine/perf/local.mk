# What the native and trace engines share of perf events.
if HAVE_NATIVE
libwallprof_a_SOURCES += \
	src/engine/perf/event.c \
	src/engine/perf/event.h \
	src/engine/perf/ring.c \
	src/engine/perf/ring.h \
	src/engine/perf/user_stack.c \
	src/engine/perf/user_stack.h
endif
