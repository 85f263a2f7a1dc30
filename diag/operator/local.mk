libdiag_a_SOURCES += \
	diag/operator/commands.c
libweft_a_SOURCES += \
	db/history.c db/history.h \
	fabric/link_rate.c fabric/link_rate.h \
	fabric/path.c fabric/path.h

libsm_a_SOURCES += sm/inspect/inspect.c sm/inspect/inspect.h
