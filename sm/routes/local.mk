libsm_a_SOURCES += \
	sm/routes/adaptive.c sm/routes/adaptive.h \
	sm/routes/cable.c sm/routes/cable.h \
	sm/routes/drains.c sm/routes/drains.h \
	sm/routes/forecasts.c sm/routes/forecasts.h \
	sm/routes/graph.c \
	sm/routes/part.c \
	sm/routes/plan.c sm/routes/plan.h \
	sm/routes/private.h \
	sm/routes/quarantine.c sm/routes/quarantine.h \
	sm/routes/rebalancer.c sm/routes/rebalancer.h \
	sm/routes/rollout.c \
	sm/routes/routes.c sm/routes/routes.h \
	sm/routes/table.c sm/routes/table.h
