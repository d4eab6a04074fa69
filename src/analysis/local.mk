# Conclusions from a view.
libwallprof_a_SOURCES += \
	src/analysis/change.c src/analysis/change.h \
	src/analysis/deadlocks.c src/analysis/deadlocks.h \
	src/analysis/diff.c src/analysis/diff.h \
	src/analysis/diff_functions.c src/analysis/diff_functions.h \
	src/analysis/diff_tree.c src/analysis/diff_tree.h \
	src/analysis/flat.c src/analysis/flat.h \
	src/analysis/lock_holder.c src/analysis/lock_holder.h \
	src/analysis/locks.c src/analysis/locks.h \
	src/analysis/process_list.c src/analysis/process_list.h \
	src/analysis/process_tree.c src/analysis/process_tree.h \
	src/analysis/thread_summary.c src/analysis/thread_summary.h \
	src/analysis/visits.c src/analysis/visits.h
UNIT_TESTS += tests/unit/view_noise_test
