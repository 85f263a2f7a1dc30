libweft_a_SOURCES += \
	db/counter_schema.h \
	db/counters.c db/counters.h \
	db/traffic.c \
	fabric/counters.c fabric/counters.h \
	fabric/tally.c fabric/tally.h \
	mad/gmp.c mad/gmp.h \
	mad/pma.c mad/pma.h

libsm_a_SOURCES += \
	sm/perf/alarms.c \
	sm/perf/ledger.c \
	sm/perf/part.c \
	sm/perf/pass.c \
	sm/perf/perf.h \
	sm/perf/private.h \
	sm/perf/top.c
