libweft_a_SOURCES += \
	db/load.c db/load.h \
	fabric/resolve.c fabric/resolve.h \
	mad/session_private.h mad/session_services.c \
	util/progress.c util/progress.h

libdiag_a_SOURCES += \
	diag/source.c diag/source.h \
	diag/classic/classic.c diag/classic/classic.h \
	diag/classic/sminfo.c \
	diag/classic/topology.c \
	diag/classic/commands.c
