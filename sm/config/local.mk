libsm_a_SOURCES += \
	sm/config/config.h \
	sm/config/partitions.h sm/config/qos_policy.h sm/config/qos_tables.h \
	sm/config/options.c sm/config/options.h \
	sm/config/parse.c \
	sm/config/part.c

libweft_a_SOURCES += \
	fabric/name_map.h \
	mad/keyring.h \
	util/digest.c util/digest.h \
	util/report.c util/report.h
WEFT_LIBS += -lnettle
