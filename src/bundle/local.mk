# --bundle: one archive for a support case.
libwallprof_a_SOURCES += \
	src/bundle/archive.c src/bundle/archive.h \
	src/bundle/backtraces.c \
	src/bundle/bundle.c src/bundle/bundle.h \
	src/bundle/contents.c src/bundle/contents.h \
	src/bundle/debugger.c src/bundle/debugger.h \
	src/bundle/manifest.c \
	src/bundle/pack.c \
	src/bundle/perf.c src/bundle/perf.h \
	src/bundle/perf_task.c src/bundle/perf_task.h \
	src/bundle/read.c \
	src/bundle/skip.c src/bundle/skip.h \
	src/bundle/summary.c \
	src/bundle/targets.c src/bundle/targets.h
UNIT_TESTS += tests/unit/archive_test
