libweft_a_SOURCES += \
	db/clock.c db/clock.h \
	db/difference.c db/difference.h \
	db/file.c db/file.h \
	db/guard.c db/guard.h \
	db/records.h \
	db/rows.c db/rows.h \
	db/schema.c db/schema.h \
	db/statement.c db/statement.h \
	db/store.c db/store.h
