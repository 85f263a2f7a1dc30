libsm_a_SOURCES += \
	sm/ports/access.c \
	sm/ports/intent.c sm/ports/intent.h \
	sm/ports/lanes.c sm/ports/lanes.h \
	sm/ports/part.c \
	sm/ports/pkey_layout.c sm/ports/pkey_layout.h \
	sm/ports/pkey_table.c \
	sm/ports/pkeys.c sm/ports/pkeys.h \
	sm/ports/ports.c sm/ports/ports.h \
	sm/ports/private.h \
	sm/ports/resets.c sm/ports/resets.h
