libsm_a_SOURCES += \
	sm/sa/part.c
