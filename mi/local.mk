# A GDB/MI client library, on libc alone.
libmi_a_SOURCES += \
	mi/connection.c mi/connection.h \
	mi/mi.h \
	mi/parser.c mi/parser.h \
	mi/private/buffer.c mi/private/buffer.h \
	mi/private/channel.c mi/private/channel.h \
	mi/private/layout.h \
	mi/private/pending.c mi/private/pending.h \
	mi/quote.c mi/quote.h \
	mi/record.c mi/record.h \
	mi/value.c mi/value.h

UNIT_TESTS += tests/unit/mi_connection_test tests/unit/mi_parser_test tests/unit/mi_record_test
tests_unit_mi_parser_test_LDFLAGS = -Wl,--wrap=malloc,--wrap=realloc
