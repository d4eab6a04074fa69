# The engine that follows the scheduler through perf events.
if HAVE_NATIVE
libwallprof_a_SOURCES += \
	src/engine/trace/duty_cycle.c src/engine/trace/duty_cycle.h \
	src/engine/trace/kernel_names.c src/engine/trace/kernel_names.h \
	src/engine/trace/perf_events.c src/engine/trace/perf_events.h \
	src/engine/trace/rate_limiter.c src/engine/trace/rate_limiter.h \
	src/engine/trace/record.c src/engine/trace/record.h \
	src/engine/trace/sources.c src/engine/trace/sources.h \
	src/engine/trace/stacks.c src/engine/trace/stacks.h \
	src/engine/trace/stream.c src/engine/trace/stream.h \
	src/engine/trace/thread_table.c src/engine/trace/thread_table.h \
	src/engine/trace/time_accounting.c src/engine/trace/time_accounting.h \
	src/engine/trace/trace.c src/engine/trace/trace.h \
	src/engine/trace/tracepoints.c src/engine/trace/tracepoints.h \
	src/engine/trace/track.c src/engine/trace/track.h \
	src/engine/trace/wakers.c src/engine/trace/wakers.h
UNIT_TESTS += tests/unit/trace_test
endif
