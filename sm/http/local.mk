libsm_a_SOURCES += \
	sm/http/address.c sm/http/address.h \
	sm/http/metrics.c sm/http/metrics.h sm/http/metrics_daemon.c \
	sm/http/part.c \
	sm/http/server.c sm/http/server.h

dist_pkgdata_DATA = etc/weft-alerts.yml
