# Unwinding a copied stack. Only the test for a thread's outermost frame is for any architecture.
libwallprof_a_SOURCES += \
	src/symbols/unwind/entry.c \
	src/symbols/unwind/entry.h \
	src/symbols/unwind/tables.c \
	src/symbols/unwind/tables.h
