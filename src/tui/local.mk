# The curses viewer.
