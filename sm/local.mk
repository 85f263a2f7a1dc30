# The daemon is a library and a main(), so that tests can link the daemon's own objects.
noinst_LIBRARIES += libsm.a
libsm_a_SOURCES = \
	sm/admit.c \
	sm/config/config.h \
	sm/config/options.c sm/config/options.h \
	sm/config/parse.c \
	sm/control/commands.c sm/control/commands.h \
	sm/control/server.c sm/control/server.h \
	sm/damping.c sm/damping.h \
	sm/election.c sm/election.h \
	sm/intent.c sm/intent.h \
	sm/journal.c \
	sm/lids.c sm/lids.h \
	sm/manager.c sm/manager.h sm/private.h \
	sm/observe.c \
	sm/peers.c sm/peers.h \
	sm/pkeys.c \
	sm/ports.c \
	sm/problems.c \
	sm/review.c sm/review.h \
	sm/routes.c sm/routes.h \
	sm/routes_graph.c \
	sm/table.c sm/table.h \
	sm/traps.c

sbin_PROGRAMS += weftd
weftd_SOURCES = sm/main.c
weftd_LDADD = libsm.a $(WEFT_LIBS)
