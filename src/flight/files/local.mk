# The files of a flight recorder, and the command that runs for each.
libwallprof_a_SOURCES += \
	src/flight/files/command_queue.c src/flight/files/command_queue.h \
	src/flight/files/file_names.c src/flight/files/file_names.h \
	src/flight/files/file_series.c src/flight/files/file_series.h \
	src/flight/files/file_set.c src/flight/files/file_set.h \
	src/flight/files/file_variables.c src/flight/files/file_variables.h \
	src/flight/files/folders.c src/flight/files/folders.h

UNIT_TESTS += tests/unit/file_series_test tests/unit/pprof_upload_test
