# Cores, bundles, launching a command, and remote targets.
libwallprof_a_SOURCES += \
	src/capture/core.c \
	src/capture/core.h
