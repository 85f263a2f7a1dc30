libdiag_a_SOURCES += \
	diag/config/backup.c \
	diag/config/backup_file.c diag/config/backup_file.h \
	diag/config/commands.h \
	diag/config/partitions.c \
	diag/config/policy.c \
	diag/config/reload.c \
	diag/config/tenants.c
