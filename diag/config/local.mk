libdiag_a_SOURCES += \
	diag/config/commands.h \
	diag/config/partitions.c \
	diag/config/reload.c
