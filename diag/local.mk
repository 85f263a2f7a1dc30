bin_PROGRAMS += weft
weft_SOURCES = \
	diag/classic.c diag/classic.h \
	diag/command.c diag/command.h \
	diag/daemon.c diag/daemon.h \
	diag/main.c \
	diag/sminfo.c \
	diag/sql.c \
	diag/status.c \
	diag/topology.c
weft_LDADD = $(WEFT_LIBS)
