# The manual pages.
dist_man_MANS += man/wallprof.1
