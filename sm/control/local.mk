libsm_a_SOURCES += \
	sm/control/commands.c sm/control/commands.h \
	sm/control/server.c sm/control/server.h
