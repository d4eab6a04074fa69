# File formats: a registry, and one file or folder per reader or writer.
libwallprof_a_SOURCES += \
	src/format/branches.c \
	src/format/branches.h \
	src/format/folded.c \
	src/format/folded.h \
	src/format/foreign.c \
	src/format/foreign.h \
	src/format/format.c \
	src/format/format.h \
	src/format/gdbpmp/gdbpmp.c \
	src/format/gdbpmp/gdbpmp.h \
	src/format/gdbpmp/objects.c \
	src/format/gdbpmp/objects.h \
	src/format/gdbpmp/opcodes.h \
	src/format/gdbpmp/pickle.h \
	src/format/gdbpmp/pickle_read.c \
	src/format/gdbpmp/pickle_write.c \
	src/format/gzip.c \
	src/format/gzip.h \
	src/format/json/changes.c \
	src/format/json/cursor.c \
	src/format/json/cursor.h \
	src/format/json/emit.c \
	src/format/json/emit.h \
	src/format/json/json.h \
	src/format/json/read.c \
	src/format/json/schema.c \
	src/format/json/schema.h \
	src/format/json/sections.c \
	src/format/json/sections.h \
	src/format/json/write.c \
	src/format/limits.c \
	src/format/limits.h \
	src/format/plain.c \
	src/format/plain.h \
	src/format/pprof/pprof.c \
	src/format/pprof/pprof.h \
	src/format/pprof/protobuf.c \
	src/format/pprof/protobuf.h \
	src/format/source.c \
	src/format/source.h \
	src/format/speedscope.c \
	src/format/speedscope.h \
	src/format/svg/assets.h \
	src/format/svg/caption.c \
	src/format/svg/caption.h \
	src/format/svg/flame.c \
	src/format/svg/flame.h \
	src/format/svg/palette.c \
	src/format/svg/palette.h \
	src/format/svg/svg.c \
	src/format/svg/svg.h

# The flame graph's style and script become arrays of char, named after their files.
svg_assets = $(srcdir)/src/format/svg/flamegraph.css $(srcdir)/src/format/svg/flamegraph.js
EXTRA_DIST += $(svg_assets)
CLEANFILES += src/format/svg/assets.c
nodist_libwallprof_a_SOURCES += src/format/svg/assets.c

src/format/svg/assets.c: $(svg_assets)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { \
		echo '#include "format/svg/assets.h"'; \
		for asset in $(svg_assets); do \
			echo "const char $$(basename $$asset | tr . _)[] = {"; \
			od -An -v -td1 $$asset | sed 's/[0-9][0-9]*/&,/g'; \
			echo '0};'; \
		done; \
	} >$@.tmp && mv $@.tmp $@

dist_man_MANS += man/wallprof-profile.5
UNIT_TESTS += tests/unit/format_damage_test tests/unit/format_round_trip_test

include src/format/text/local.mk
