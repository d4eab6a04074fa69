# Stalls as they happen, and the incidents that they make up.
libwallprof_a_SOURCES += \
	src/flight/stalls/alert.h \
	src/flight/stalls/incidents.c src/flight/stalls/incidents.h \
	src/flight/stalls/recent.c src/flight/stalls/recent.h \
	src/flight/stalls/stall_watch.c src/flight/stalls/stall_watch.h \
	src/flight/stalls/suspects.c src/flight/stalls/suspects.h \
	src/flight/stalls/told.c src/flight/stalls/told.h
UNIT_TESTS += tests/unit/incidents_test
UNIT_TESTS += tests/unit/stall_watch_test
tests_unit_stall_watch_test_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=clock_cpu_time
