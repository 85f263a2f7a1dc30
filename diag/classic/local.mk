libdiag_a_SOURCES += \
	diag/classic/classic.c diag/classic/classic.h \
	diag/classic/sminfo.c \
	diag/classic/topology.c \
	diag/classic/commands.c
