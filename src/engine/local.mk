# The interface of an engine.
libwallprof_a_SOURCES += src/engine/engine.h
