# The engine interface and the recorder.
libwallprof_a_SOURCES += \
	src/engine/collector.c \
	src/engine/collector.h \
	src/engine/cpu_share.c \
	src/engine/cpu_share.h \
	src/engine/engine.c \
	src/engine/engine.h \
	src/engine/lock_finder.c \
	src/engine/lock_finder.h \
	src/engine/lock_layout.c \
	src/engine/lock_layout.h \
	src/engine/metadata.c \
	src/engine/metadata.h \
	src/engine/naming.c \
	src/engine/naming.h \
	src/engine/recorder.c \
	src/engine/recorder.h \
	src/engine/schedule.c \
	src/engine/schedule.h \
	src/engine/seccomp_watch.c \
	src/engine/seccomp_watch.h \
	src/engine/shelf.c \
	src/engine/shelf.h
UNIT_TESTS += tests/unit/schedule_test
UNIT_TESTS += tests/unit/collector_test
UNIT_TESTS += tests/unit/cpu_share_test
