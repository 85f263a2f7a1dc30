libsm_a_SOURCES += \
	sm/perf/part.c
libweft_a_SOURCES += \
	fabric/counters.c fabric/counters.h \
	mad/gmp.c mad/gmp.h \
	mad/pma.c mad/pma.h
