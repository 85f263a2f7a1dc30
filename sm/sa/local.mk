libsm_a_SOURCES += \
	sm/sa/part.c
libweft_a_SOURCES += mad/sa_records.c mad/sa_records.h
