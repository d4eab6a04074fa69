# Modules, and the way from an address to its names.
libwallprof_a_SOURCES += \
	src/symbols/backing.c \
	src/symbols/backing.h \
	src/symbols/debug_client.h \
	src/symbols/debug_finder.c \
	src/symbols/debug_finder.h \
	src/symbols/debug_folder.c \
	src/symbols/debug_folder.h \
	src/symbols/debug_server.c \
	src/symbols/debug_server.h \
	src/symbols/demangle.c \
	src/symbols/demangle.h \
	src/symbols/dwarf_copy.c \
	src/symbols/dwarf_copy.h \
	src/symbols/dwarf_file.c \
	src/symbols/dwarf_file.h \
	src/symbols/dwarf_lookup.c \
	src/symbols/dwarf_lookup.h \
	src/symbols/dwarf_name.c \
	src/symbols/dwarf_name.h \
	src/symbols/dwarf_scope.c \
	src/symbols/dwarf_scope.h \
	src/symbols/dwarf_split.c \
	src/symbols/dwarf_split.h \
	src/symbols/dwarf_status.c \
	src/symbols/dwarf_status.h \
	src/symbols/elf_file.c \
	src/symbols/elf_file.h \
	src/symbols/extents.c \
	src/symbols/extents.h \
	src/symbols/files.c \
	src/symbols/files.h \
	src/symbols/go_table.c \
	src/symbols/go_table.h \
	src/symbols/image.c \
	src/symbols/image.h \
	src/symbols/likeness.c \
	src/symbols/likeness.h \
	src/symbols/maps.c \
	src/symbols/maps.h \
	src/symbols/minidebug.c \
	src/symbols/minidebug.h \
	src/symbols/moved_code.c \
	src/symbols/moved_code.h \
	src/symbols/perf_map.c \
	src/symbols/perf_map.h \
	src/symbols/place.c \
	src/symbols/place.h \
	src/symbols/place_reader.c \
	src/symbols/place_reader.h \
	src/symbols/resolver.c \
	src/symbols/resolver.h \
	src/symbols/section_reader.c \
	src/symbols/section_reader.h \
	src/symbols/space.c \
	src/symbols/space.h \
	src/symbols/stubs.c \
	src/symbols/stubs.h \
	src/symbols/symtab.c \
	src/symbols/symtab.h \
	src/symbols/tenancy.c \
	src/symbols/tenancy.h

if STATIC_BINARY
libwallprof_a_SOURCES += src/symbols/debug_client_command.c
else
libwallprof_a_SOURCES += src/symbols/debug_client_library.c
endif

UNIT_TESTS += \
	tests/unit/section_reader_test \
	tests/unit/symbols_space_test \
	tests/unit/symbols_text_test
