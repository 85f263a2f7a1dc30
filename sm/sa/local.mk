libweft_a_SOURCES += \
	db/sa_rows.c db/sa_rows.h \
	mad/sa_records.c mad/sa_records.h

libsm_a_SOURCES += \
	sm/sa/aliases.c sm/sa/aliases.h \
	sm/sa/directory.c \
	sm/sa/fabric_records.c \
	sm/sa/groups.c sm/sa/groups.h \
	sm/sa/joins.c \
	sm/sa/match.c sm/sa/match.h \
	sm/sa/part.c \
	sm/sa/path_records.c \
	sm/sa/paths.c sm/sa/paths.h \
	sm/sa/private.h \
	sm/sa/query.c sm/sa/query.h \
	sm/sa/reports.c sm/sa/reports.h \
	sm/sa/reregistration.c sm/sa/reregistration.h \
	sm/sa/route_map.c sm/sa/route_map.h \
	sm/sa/rows.c sm/sa/rows.h \
	sm/sa/sa.h \
	sm/sa/server.c \
	sm/sa/services.c sm/sa/services.h \
	sm/sa/slots.h \
	sm/sa/state.c \
	sm/sa/subscriptions.c sm/sa/subscriptions.h \
	sm/sa/table_records.c
