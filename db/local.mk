libweft_a_SOURCES += \
	db/clock.c db/clock.h \
	db/counter_schema.h \
	db/counters.c db/counters.h \
	db/difference.c db/difference.h \
	db/file.c db/file.h \
	db/guard.c db/guard.h \
	db/history.c db/history.h \
	db/load.c db/load.h \
	db/records.h \
	db/rows.c db/rows.h \
	db/sa_rows.c db/sa_rows.h \
	db/schema.c db/schema.h \
	db/statement.c db/statement.h \
	db/store.c db/store.h \
	db/traffic.c
