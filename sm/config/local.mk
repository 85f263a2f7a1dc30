libsm_a_SOURCES += \
	sm/config/config.h \
	sm/config/file.c \
	sm/config/flags.c \
	sm/config/foreign.c \
	sm/config/lists.c \
	sm/config/load.c \
	sm/config/membership.c sm/config/membership.h \
	sm/config/options.c sm/config/options.h \
	sm/config/part.c \
	sm/config/partition_match.c \
	sm/config/partition_rules.h \
	sm/config/partitions.c sm/config/partitions.h \
	sm/config/partitions_read.c \
	sm/config/private.h \
	sm/config/qos_lists.c \
	sm/config/qos_policy.c sm/config/qos_policy.h \
	sm/config/qos_policy_read.c \
	sm/config/qos_rules.h \
	sm/config/qos_tables.c sm/config/qos_tables.h \
	sm/config/reload.c sm/config/reload.h \
	sm/config/shared.c \
	sm/config/table.c \
	sm/config/tasks.c sm/config/tasks.h \
	sm/config/words.c sm/config/words.h

libweft_a_SOURCES += \
	fabric/name_map.c fabric/name_map.h \
	mad/keyring.c mad/keyring.h \
	mad/keyring_cables.c \
	util/digest.c util/digest.h \
	util/hash.h \
	util/replace_file.c util/replace_file.h \
	util/report.c util/report.h

include sm/keys/local.mk
