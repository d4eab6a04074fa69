# Cores, bundles, launching a command, and remote targets.
libwallprof_a_SOURCES += \
	src/capture/bundle/archive.c \
	src/capture/bundle/archive.h \
	src/capture/bundle/backtraces.c \
	src/capture/bundle/bundle.c \
	src/capture/bundle/bundle.h \
	src/capture/bundle/case.c \
	src/capture/bundle/case.h \
	src/capture/bundle/debugger.c \
	src/capture/bundle/debugger.h \
	src/capture/bundle/manifest.c \
	src/capture/bundle/perf.c \
	src/capture/bundle/read.c \
	src/capture/bundle/summary.c \
	src/capture/command.c \
	src/capture/command.h \
	src/capture/core.c \
	src/capture/core.h \
	src/capture/core_file.c \
	src/capture/core_file.h \
	src/capture/core_modules.c \
	src/capture/core_modules.h \
	src/capture/postmortem.c \
	src/capture/postmortem.h \
	src/capture/via/client.c \
	src/capture/via/client.h \
	src/capture/via/far_side.c \
	src/capture/via/far_side.h \
	src/capture/via/link.c \
	src/capture/via/link.h \
	src/capture/via/packet.c \
	src/capture/via/packet.h \
	src/capture/via/server.c \
	src/capture/via/server.h

UNIT_TESTS += tests/unit/archive_test
