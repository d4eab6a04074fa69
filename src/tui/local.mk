# The curses viewer.
libwallprof_a_SOURCES += src/tui/tui.h
