libsm_a_SOURCES += \
	sm/unicast/adaptive.c sm/unicast/adaptive.h \
	sm/unicast/cable.c sm/unicast/cable.h \
	sm/unicast/computation.c \
	sm/unicast/drains.c sm/unicast/drains.h \
	sm/unicast/first_aid.c sm/unicast/first_aid.h \
	sm/unicast/forecasts.c sm/unicast/forecasts.h \
	sm/unicast/graph.c \
	sm/unicast/jobs.c sm/unicast/jobs.h \
	sm/unicast/preparer.c sm/unicast/preparer.h \
	sm/unicast/private.h \
	sm/unicast/quarantine.c sm/unicast/quarantine.h \
	sm/unicast/rebalancer.c sm/unicast/rebalancer.h \
	sm/unicast/rollout.c \
	sm/unicast/routes.c sm/unicast/routes.h \
	sm/unicast/subsystem.c \
	sm/unicast/table.c sm/unicast/table.h
