libdiag_a_SOURCES += \
	diag/routing/commands.h \
	diag/routing/drain.c \
	diag/routing/route.c \
	diag/routing/shared.c diag/routing/shared.h \
	diag/routing/whatif.c
