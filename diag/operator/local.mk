libdiag_a_SOURCES += \
	diag/operator/commands.c
