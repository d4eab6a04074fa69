# The engine that follows the scheduler through perf events.
if HAVE_NATIVE
libwallprof_a_SOURCES += \
	src/engine/trace/flush.c src/engine/trace/flush.h \
	src/engine/trace/renumber.c src/engine/trace/renumber.h \
	src/engine/trace/duty_cycle.c src/engine/trace/duty_cycle.h \
	src/engine/trace/event_kinds.c src/engine/trace/event_kinds.h \
	src/engine/trace/kallsyms.c src/engine/trace/kallsyms.h \
	src/engine/trace/perf_events.c src/engine/trace/perf_events.h \
	src/engine/trace/perf_record.c src/engine/trace/perf_record.h \
	src/engine/trace/process_table.c src/engine/trace/process_table.h \
	src/engine/trace/rate_limiter.c src/engine/trace/rate_limiter.h \
	src/engine/trace/sampled_thread.c src/engine/trace/sampled_thread.h \
	src/engine/trace/stacks.c src/engine/trace/stacks.h \
	src/engine/trace/state.h \
	src/engine/trace/stream.c src/engine/trace/stream.h \
	src/engine/trace/thread_table.c src/engine/trace/thread_table.h \
	src/engine/trace/time_accounting.c src/engine/trace/time_accounting.h \
	src/engine/trace/trace.c src/engine/trace/trace.h \
	src/engine/trace/wait_reader.c src/engine/trace/wait_reader.h \
	src/engine/trace/tracepoints.c src/engine/trace/tracepoints.h
UNIT_TESTS += tests/unit/trace_test
endif
