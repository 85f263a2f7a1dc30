libsm_a_SOURCES += \
	sm/perf/part.c
libweft_a_SOURCES += \
	db/counter_schema.h \
	fabric/counters.c fabric/counters.h \
	mad/gmp.c mad/gmp.h \
	mad/pma.c mad/pma.h
