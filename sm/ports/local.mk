libsm_a_SOURCES += \
	sm/ports/intent.c sm/ports/intent.h \
	sm/ports/pkeys.c \
	sm/ports/ports.c sm/ports/ports.h \
	sm/ports/part.c
