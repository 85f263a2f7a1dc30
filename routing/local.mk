libweft_a_SOURCES += \
	routing/graph.c routing/graph.h \
	routing/lid_order.c routing/lid_order.h \
	routing/routing.c routing/routing.h \
	routing/tables.c routing/tables.h \
	routing/verify.c routing/verify.h \
	routing/workers.c routing/workers.h
