# The curses viewer.
libwallprof_a_SOURCES += src/tui/tui.h src/tui/setup.h

if HAVE_CURSES
libwallprof_a_SOURCES += \
	src/tui/browse.c src/tui/browse.h \
	src/tui/canvas.c src/tui/canvas.h \
	src/tui/display.c src/tui/display.h \
	src/tui/dispatch.c src/tui/dispatch.h \
	src/tui/panes.h \
	src/tui/draw.c src/tui/draw.h \
	src/tui/export.c src/tui/export.h \
	src/tui/filters.c src/tui/filters.h \
	src/tui/functions.c src/tui/functions.h \
	src/tui/holders.c src/tui/holders.h \
	src/tui/input.h \
	src/tui/keyboard.c src/tui/keyboard.h \
	src/tui/keys.c src/tui/keys.h \
	src/tui/list.c src/tui/list.h \
	src/tui/lock_lines.c src/tui/lock_lines.h \
	src/tui/outline.c src/tui/outline.h \
	src/tui/pane.h \
	src/tui/pane_flame.c \
	src/tui/pane_functions.c \
	src/tui/pane_locks.c \
	src/tui/pane_pages.c \
	src/tui/pane_timeline.c \
	src/tui/pane_tree.c \
	src/tui/prompt.c src/tui/prompt.h \
	src/tui/rows.c src/tui/rows.h \
	src/tui/scene.c src/tui/scene.h \
	src/tui/search.c src/tui/search.h \
	src/tui/signals.c src/tui/signals.h \
	src/tui/tty.c src/tui/tty.h \
	src/tui/tui.c \
	src/tui/viewer.c src/tui/viewer.h \
	src/tui/widgets.c src/tui/widgets.h
UNIT_TESTS += tests/unit/tui_outline_test
UNIT_TESTS += tests/unit/tui_viewer_test
endif
