libsm_a_SOURCES += \
	sm/multicast/mft.c sm/multicast/mft.h \
	sm/multicast/mft_private.h \
	sm/multicast/mft_safety.c \
	sm/multicast/multicast.h \
	sm/multicast/part.c \
	sm/multicast/tree.c sm/multicast/tree.h
