libsm_a_SOURCES += \
	sm/routes/damping.c sm/routes/damping.h \
	sm/routes/graph.c \
	sm/routes/plan.c sm/routes/plan.h \
	sm/routes/routes.c sm/routes/routes.h \
	sm/routes/table.c sm/routes/table.h \
	sm/routes/part.c
