# Readers of the text that other tools write.
libwallprof_a_SOURCES += \
	src/format/text/dialect.h \
	src/format/text/folded.c \
	src/format/text/import.c \
	src/format/text/import.h \
	src/format/text/lines.c \
	src/format/text/lines.h \
	src/format/text/scan.c \
	src/format/text/scan.h \
	src/format/text/text.c \
	src/format/text/text.h
