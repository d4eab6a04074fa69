# The profile: the model that every source fills and every output reads.
libwallprof_a_SOURCES += \
	src/profile/calltree.c \
	src/profile/calltree.h \
	src/profile/copy.c \
	src/profile/copy.h \
	src/profile/cycles.c \
	src/profile/cycles.h \
	src/profile/locks.c \
	src/profile/locks.h \
	src/profile/profile.c \
	src/profile/profile.h \
	src/profile/string_table.c \
	src/profile/string_table.h \
	src/profile/thread_filter.c \
	src/profile/thread_filter.h
