# The engine that samples through gdb.
libwallprof_a_SOURCES += \
	src/engine/gdb/backtrace.c \
	src/engine/gdb/backtrace.h \
	src/engine/gdb/cause.c \
	src/engine/gdb/cause.h \
	src/engine/gdb/core_trim.c \
	src/engine/gdb/core_trim.h \
	src/engine/gdb/events.c \
	src/engine/gdb/events.h \
	src/engine/gdb/fingerprint.c \
	src/engine/gdb/fingerprint.h \
	src/engine/gdb/gcore.c \
	src/engine/gdb/gcore.h \
	src/engine/gdb/gdb.c \
	src/engine/gdb/gdb.h \
	src/engine/gdb/guardian.c \
	src/engine/gdb/guardian.h \
	src/engine/gdb/launch.c \
	src/engine/gdb/launch.h \
	src/engine/gdb/modules.c \
	src/engine/gdb/modules.h \
	src/engine/gdb/own_unwind.h \
	src/engine/gdb/release.c \
	src/engine/gdb/release.h \
	src/engine/gdb/resume.c \
	src/engine/gdb/resume.h \
	src/engine/gdb/roster.c \
	src/engine/gdb/roster.h \
	src/engine/gdb/session.c \
	src/engine/gdb/session.h \
	src/engine/gdb/stack_cache.c \
	src/engine/gdb/stack_cache.h \
	src/engine/gdb/standin.c \
	src/engine/gdb/standin.h \
	src/engine/gdb/stops.c \
	src/engine/gdb/stops.h

if HAVE_NATIVE
libwallprof_a_SOURCES += src/engine/gdb/own_unwind.c
else
libwallprof_a_SOURCES += src/engine/gdb/own_unwind_none.c
endif
