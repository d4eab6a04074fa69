# Views derived from a profile: filter, group, invert, diff.
libwallprof_a_SOURCES += \
	src/profile/view/change.c src/profile/view/change.h \
	src/profile/view/derive.c src/profile/view/derive.h \
	src/profile/view/diff.c src/profile/view/diff.h \
	src/profile/view/diff_functions.c src/profile/view/diff_functions.h \
	src/profile/view/diff_tree.c src/profile/view/diff_tree.h \
	src/profile/view/flat.c src/profile/view/flat.h \
	src/profile/view/idle.c src/profile/view/idle.h \
	src/profile/view/lifetimes.c src/profile/view/lifetimes.h \
	src/profile/view/merge.c src/profile/view/merge.h \
	src/profile/view/names.c src/profile/view/names.h \
	src/profile/view/pools.c src/profile/view/pools.h \
	src/profile/view/selection.c src/profile/view/selection.h \
	src/profile/view/summary.c src/profile/view/summary.h \
	src/profile/view/view.c src/profile/view/view.h \
	src/profile/view/visits.c src/profile/view/visits.h \
	src/profile/view/waits.c src/profile/view/waits.h \
	src/profile/view/weight.c src/profile/view/weight.h

UNIT_TESTS += tests/unit/profile_model_test tests/unit/view_names_test \
	tests/unit/view_noise_test tests/unit/view_options_test tests/unit/view_sums_test
