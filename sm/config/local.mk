libsm_a_SOURCES += \
	sm/config/config.h \
	sm/config/options.c sm/config/options.h \
	sm/config/parse.c \
	sm/config/part.c
