# The engine interface and the recorder.
libwallprof_a_SOURCES += \
	src/engine/collector.c \
	src/engine/collector.h \
	src/engine/engine.h \
	src/engine/naming.h
