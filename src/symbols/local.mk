# Modules, and the way from an address to its names.
libwallprof_a_SOURCES += \
	src/engine/naming.c \
	src/symbols/backing.c \
	src/symbols/backing.h \
	src/symbols/demangle.c \
	src/symbols/demangle.h \
	src/symbols/elf_file.c \
	src/symbols/elf_file.h \
	src/symbols/files.c \
	src/symbols/files.h \
	src/symbols/image.c \
	src/symbols/image.h \
	src/symbols/likeness.c \
	src/symbols/likeness.h \
	src/symbols/maps.c \
	src/symbols/maps.h \
	src/symbols/space.c \
	src/symbols/space.h \
	src/symbols/symtab.c \
	src/symbols/symtab.h
