libsm_a_SOURCES += \
	sm/perf/part.c
