# Unwinding a copied stack. Only the facts of single frames are for any architecture.
libwallprof_a_SOURCES += \
	src/symbols/unwind/entry.c \
	src/symbols/unwind/entry.h \
	src/symbols/unwind/frame_facts.c \
	src/symbols/unwind/frame_facts.h \
	src/symbols/unwind/tables.c \
	src/symbols/unwind/tables.h

if HAVE_NATIVE
libwallprof_a_SOURCES += \
	src/symbols/unwind/calls.c \
	src/symbols/unwind/calls.h \
	src/symbols/unwind/expression.c \
	src/symbols/unwind/expression.h \
	src/symbols/unwind/frame_search.c \
	src/symbols/unwind/frame_search.h \
	src/symbols/unwind/function_index.c \
	src/symbols/unwind/function_index.h \
	src/symbols/unwind/go_rules.c \
	src/symbols/unwind/go_rules.h \
	src/symbols/unwind/jit_frames.c \
	src/symbols/unwind/jit_frames.h \
	src/symbols/unwind/leaf_search.c \
	src/symbols/unwind/leaf_search.h \
	src/symbols/unwind/probe.c \
	src/symbols/unwind/probe.h \
	src/symbols/unwind/reading.h \
	src/symbols/unwind/registers.h \
	src/symbols/unwind/rules.c \
	src/symbols/unwind/rules.h \
	src/symbols/unwind/snapshot.c \
	src/symbols/unwind/snapshot.h \
	src/symbols/unwind/stack_copy.c \
	src/symbols/unwind/stack_copy.h \
	src/symbols/unwind/unwind.c \
	src/symbols/unwind/unwind.h \
	src/symbols/unwind/walk.c \
	src/symbols/unwind/walk.h
endif

if ARCH_X86_64
libwallprof_a_SOURCES += \
	src/symbols/unwind/x86_64.c \
	src/symbols/unwind/x86_64.h \
	src/symbols/unwind/x86_64_branches.c \
	src/symbols/unwind/x86_64_decode.c \
	src/symbols/unwind/x86_64_reading.c
UNIT_TESTS += tests/unit/unwind_x86_64_test
endif

if ARCH_AARCH64
libwallprof_a_SOURCES += \
	src/symbols/unwind/aarch64.c \
	src/symbols/unwind/aarch64_reading.c
endif
