libweft_a_SOURCES += \
	routing/deadlock/demand.c routing/deadlock/demand.h \
	routing/deadlock/spanning.c routing/deadlock/spanning.h \
	routing/deadlock/survey.c routing/deadlock/survey.h \
	routing/deadlock/turns.c routing/deadlock/turns.h \
	routing/engine/balance.c routing/engine/balance.h \
	routing/engine/detour.c routing/engine/detour.h \
	routing/engine/detour_search.c routing/engine/detour_search.h \
	routing/engine/fat_tree.c routing/engine/fat_tree.h \
	routing/engine/fresh.c routing/engine/fresh.h \
	routing/engine/layered.c routing/engine/layered.h \
	routing/engine/updown.c routing/engine/updown.h \
	routing/model/dump_read.c routing/model/dump_read.h \
	routing/model/graph.c routing/model/graph.h \
	routing/model/lanes.c routing/model/lanes.h \
	routing/model/lid_order.c routing/model/lid_order.h \
	routing/model/policy.c routing/model/policy.h \
	routing/model/port_set.h \
	routing/model/result.h \
	routing/model/tables.c routing/model/tables.h \
	routing/model/workers.c routing/model/workers.h \
	routing/repair/history.c routing/repair/history.h \
	routing/repair/relief.c routing/repair/relief.h \
	routing/repair/repair.c routing/repair/repair.h \
	routing/repair/undo.c routing/repair/undo.h \
	routing/repair/unseen.c routing/repair/unseen.h \
	routing/report/dump_write.c routing/report/dump_write.h \
	routing/report/forecast.c routing/report/forecast.h \
	routing/report/metrics.c routing/report/metrics.h \
	routing/report/rebalance.c routing/report/rebalance.h \
	routing/routing.c routing/routing.h \
	routing/topology/column.c routing/topology/column.h \
	routing/topology/mesh.c routing/topology/mesh.h \
	routing/topology/shape.c routing/topology/shape.h \
	routing/update/order.c routing/update/order.h \
	routing/update/stages.c routing/update/stages.h \
	routing/update/waves.c routing/update/waves.h \
	routing/verify/verify.c routing/verify/verify.h
