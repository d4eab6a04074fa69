# Daemons that end and come back.
libwallprof_a_SOURCES += \
	src/record/restarts/daemons.c src/record/restarts/daemons.h \
	src/record/restarts/restart_log.c src/record/restarts/restart_log.h
UNIT_TESTS += tests/unit/discovery_test
