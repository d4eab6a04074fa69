# The flight recorder: --keep, --every and --on-stall.
libwallprof_a_SOURCES += \
	src/flight/ring.c src/flight/ring.h
