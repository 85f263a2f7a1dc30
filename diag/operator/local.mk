libdiag_a_SOURCES += \
	diag/operator/commands.c diag/operator/commands.h \
	diag/operator/compare.c diag/operator/compare.h \
	diag/operator/csv.c diag/operator/csv.h \
	diag/operator/diff.c \
	diag/operator/doctor/counters.c \
	diag/operator/doctor/credit_loops.c \
	diag/operator/doctor/daemon.c \
	diag/operator/doctor/doctor.c diag/operator/doctor/exam.h \
	diag/operator/doctor/history.c \
	diag/operator/doctor/links.c \
	diag/operator/doctor/managers.c \
	diag/operator/doctor/nodes.c \
	diag/operator/doctor/partitions.c \
	diag/operator/doctor/routes.c diag/operator/doctor/routes.h \
	diag/operator/doctor/uplinks.c \
	diag/operator/doctor/waits.c diag/operator/doctor/waits.h \
	diag/operator/events.c \
	diag/operator/export.c diag/operator/export.h \
	diag/operator/export_dot.c \
	diag/operator/export_slurm.c \
	diag/operator/findings.c diag/operator/findings.h \
	diag/operator/hostlist.c diag/operator/hostlist.h \
	diag/operator/match.c diag/operator/match.h \
	diag/operator/path.c \
	diag/operator/plan_layout.c diag/operator/plan_layout.h \
	diag/operator/plan_model.c diag/operator/plan_model.h \
	diag/operator/plan_rows.c diag/operator/plan_rows.h \
	diag/operator/present.c diag/operator/present.h \
	diag/operator/readback.c diag/operator/readback.h \
	diag/operator/tiers.c diag/operator/tiers.h \
	diag/operator/when.c diag/operator/when.h \
	diag/operator/wording.c diag/operator/wording.h

libweft_a_SOURCES += \
	db/history.c db/history.h \
	fabric/link_rate.c fabric/link_rate.h \
	fabric/path.c fabric/path.h

libsm_a_SOURCES += sm/inspect/inspect.c sm/inspect/inspect.h
