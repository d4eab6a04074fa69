# Options, and one file per thing that the program does.
bin_PROGRAMS += wallprof
wallprof_SOURCES = \
	src/cli/commands.h \
	src/cli/deliver.c \
	src/cli/deliver.h \
	src/cli/help.c \
	src/cli/help.h \
	src/cli/live.c \
	src/cli/live.h \
	src/cli/load.c \
	src/cli/load.h \
	src/cli/main.c \
	src/cli/options.c \
	src/cli/options.h \
	src/cli/record.c \
	src/cli/show.c \
	src/cli/viewer.c \
	src/cli/viewer.h
