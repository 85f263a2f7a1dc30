libweft_a_SOURCES += \
	routing/deadlock/demand.c routing/deadlock/demand.h \
	routing/deadlock/spanning.c routing/deadlock/spanning.h \
	routing/deadlock/survey.c routing/deadlock/survey.h \
	routing/deadlock/cdg.c routing/deadlock/cdg.h \
	routing/engine/balance.c routing/engine/balance.h \
	routing/engine/detour.c routing/engine/detour.h \
	routing/engine/detour_search.c routing/engine/detour_search.h \
	routing/engine/fat_tree.c routing/engine/fat_tree.h \
	routing/engine/fresh.c routing/engine/fresh.h \
	routing/engine/jobs/chain.c routing/engine/jobs/chain.h \
	routing/engine/jobs/pace.c routing/engine/jobs/pace.h \
	routing/engine/jobs/search.c routing/engine/jobs/search.h \
	routing/engine/jobs/share.c routing/engine/jobs/share.h \
	routing/engine/jobs/traffic.c routing/engine/jobs/traffic.h \
	routing/engine/layered.c routing/engine/layered.h \
	routing/engine/virtual.c routing/engine/virtual.h \
	routing/engine/updown.c routing/engine/updown.h \
	routing/model/dump_read.c routing/model/dump_read.h \
	routing/model/graph.c routing/model/graph.h \
	routing/model/job.c routing/model/job.h \
	routing/model/job_declare.c routing/model/job_declare.h \
	routing/model/job_pack.c routing/model/job_pack.h \
	routing/model/vls.c routing/model/vls.h \
	routing/model/lid_order.c routing/model/lid_order.h \
	routing/model/policy.c routing/model/policy.h \
	routing/model/port_set.h \
	routing/model/result.h \
	routing/model/tables.c routing/model/tables.h \
	routing/model/workers.c routing/model/workers.h \
	routing/shared.c routing/shared.h \
	routing/repair/bypass.c routing/repair/bypass.h \
	routing/repair/bystanders.c routing/repair/bystanders.h \
	routing/repair/history.c routing/repair/history.h \
	routing/repair/placement.c routing/repair/placement.h \
	routing/repair/relief.c routing/repair/relief.h \
	routing/repair/repair.c routing/repair/repair.h \
	routing/repair/undo.c routing/repair/undo.h \
	routing/repair/unseen.c routing/repair/unseen.h \
	routing/report/dump_write.c routing/report/dump_write.h \
	routing/report/forecast.c routing/report/forecast.h \
	routing/report/jobs.c routing/report/jobs.h \
	routing/report/metrics.c routing/report/metrics.h \
	routing/report/rebalance.c routing/report/rebalance.h \
	routing/report/tiers.c routing/report/tiers.h \
	routing/report/uplinks.c routing/report/uplinks.h \
	routing/routing.c routing/routing.h \
	routing/topology/bandwidth.c routing/topology/bandwidth.h \
	routing/topology/dimensions.c routing/topology/dimensions.h \
	routing/topology/lid_routes.c routing/topology/lid_routes.h \
	routing/topology/switch_graph.c routing/topology/switch_graph.h \
	routing/topology/shape.c routing/topology/shape.h \
	routing/update/order.c routing/update/order.h \
	routing/update/ordering.h \
	routing/update/stages.c routing/update/stages.h \
	routing/update/turns.c \
	routing/update/waves.c routing/update/waves.h \
	routing/verify/verify.c routing/verify/verify.h
