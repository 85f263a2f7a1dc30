libsm_a_SOURCES += \
	sm/audit/items.c sm/audit/items.h \
	sm/audit/part.c
