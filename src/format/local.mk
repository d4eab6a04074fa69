# File formats: a registry, and one file per reader or writer.
libwallprof_a_SOURCES += \
	src/format/format.h \
	src/format/limits.c \
	src/format/limits.h \
	src/format/source.c \
	src/format/source.h

include src/format/text/local.mk
