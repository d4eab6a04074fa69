# Readers of the text that other tools write.
libwallprof_a_SOURCES += \
	src/format/text/backtrace.c \
	src/format/text/backtrace.h \
	src/format/text/dialect.h \
	src/format/text/eu_stack.c \
	src/format/text/folded.c \
	src/format/text/gdb_chatter.c \
	src/format/text/gdb_chatter.h \
	src/format/text/gdb_frame.c \
	src/format/text/gdb_frame.h \
	src/format/text/gdb_log.c \
	src/format/text/import.c \
	src/format/text/import.h \
	src/format/text/inversion.c \
	src/format/text/inversion.h \
	src/format/text/lines.c \
	src/format/text/lines.h \
	src/format/text/mangled.c \
	src/format/text/mangled.h \
	src/format/text/margin.c \
	src/format/text/margin.h \
	src/format/text/orientation.c \
	src/format/text/orientation.h \
	src/format/text/perf_data.c \
	src/format/text/perf_data.h \
	src/format/text/perf_line.c \
	src/format/text/perf_line.h \
	src/format/text/perf_script.c \
	src/format/text/perf_timeline.c \
	src/format/text/perf_timeline.h \
	src/format/text/scan.c \
	src/format/text/scan.h \
	src/format/text/text.c \
	src/format/text/text.h \
	src/format/text/tree_line.c \
	src/format/text/tree_line.h \
	src/format/text/tree_report.c

UNIT_TESTS += \
	tests/unit/fuzz_replay_test \
	tests/unit/import_dialects_test \
	tests/unit/import_property_test \
	tests/unit/import_text_test

tests_unit_fuzz_replay_test_SOURCES = \
	tests/fuzz/fuzzers.c \
	tests/fuzz/fuzzers.h \
	tests/unit/fuzz_replay_test.c
