# The flight recorder: --keep, --every and --on-stall.
libwallprof_a_SOURCES += \
	src/flight/file_queue.c src/flight/file_queue.h \
	src/flight/flight.c src/flight/flight.h \
	src/flight/flight_options.h \
	src/flight/slice_ring.c src/flight/slice_ring.h \
	src/flight/writer.c src/flight/writer.h
UNIT_TESTS += tests/unit/slice_ring_test
