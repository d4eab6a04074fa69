# The files of a flight recorder, and the command that runs for each.
libwallprof_a_SOURCES += \
	src/flight/files/file_series.c src/flight/files/file_series.h
