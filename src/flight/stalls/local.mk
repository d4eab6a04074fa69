# Stalls as they happen, and the incidents that they make up.
libwallprof_a_SOURCES += \
	src/flight/stalls/incidents.c src/flight/stalls/incidents.h \
	src/flight/stalls/stall_watch.c src/flight/stalls/stall_watch.h
