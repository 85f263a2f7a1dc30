libdiag_a_SOURCES += \
	diag/routing/commands.h \
	diag/routing/route.c
