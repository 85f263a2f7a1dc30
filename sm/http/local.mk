libsm_a_SOURCES += \
	sm/http/address.c sm/http/address.h \
	sm/http/part.c
