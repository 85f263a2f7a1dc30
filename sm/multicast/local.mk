libsm_a_SOURCES += \
	sm/multicast/part.c
