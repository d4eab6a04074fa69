# Text reports.
libwallprof_a_SOURCES += \
	src/report/call_tree.c \
	src/report/diff.c \
	src/report/info.c \
	src/report/locks.c src/report/locks.h \
	src/report/printer.c src/report/printer.h \
	src/report/processes.c src/report/processes.h \
	src/report/ranking.c src/report/ranking.h \
	src/report/report.h \
	src/report/tables.c
UNIT_TESTS += tests/unit/report_test
