# The daemon is a library and a main(), so that tests can link the daemon's own objects.
noinst_LIBRARIES += libsm.a
libsm_a_SOURCES = \
	sm/admit.c \
	sm/journal.c \
	sm/lids.c sm/lids.h \
	sm/manager.c sm/manager.h \
	sm/observe.c \
	sm/part.h sm/parts.c \
	sm/private.h \
	sm/problems.c \
	sm/review.c sm/review.h \
	sm/traps.c

include sm/config/local.mk
include sm/control/local.mk
include sm/election/local.mk
include sm/http/local.mk
include sm/multicast/local.mk
include sm/perf/local.mk
include sm/ports/local.mk
include sm/routes/local.mk
include sm/audit/local.mk
include sm/sa/local.mk

sbin_PROGRAMS += weftd
weftd_SOURCES = sm/main.c sm/own_port.c sm/own_port.h sm/service.c sm/service.h
weftd_LDADD = libsm.a $(WEFT_LIBS) $(SYSTEMD_LIBS)
