# --via: a target behind a command prefix.
libwallprof_a_SOURCES += \
	src/via/client.c src/via/client.h \
	src/via/far_side.c src/via/far_side.h \
	src/via/link.c src/via/link.h \
	src/via/packet.c src/via/packet.h \
	src/via/server.c src/via/server.h
