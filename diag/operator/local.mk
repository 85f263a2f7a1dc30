libdiag_a_SOURCES += \
	diag/operator/commands.c \
	diag/operator/common/commands.h \
	diag/operator/common/sheet.c diag/operator/common/sheet.h \
	diag/operator/common/present.c diag/operator/common/present.h \
	diag/operator/common/readback.c diag/operator/common/readback.h \
	diag/operator/compare/cabling_index.c diag/operator/compare/cabling_index.h \
	diag/operator/compare/cabling_layout.c diag/operator/compare/cabling_layout.h \
	diag/operator/compare/cabling_model.c diag/operator/compare/cabling_model.h \
	diag/operator/compare/cabling_rows.c diag/operator/compare/cabling_rows.h \
	diag/operator/compare/compare.c diag/operator/compare/compare.h \
	diag/operator/compare/diff.c \
	diag/operator/compare/match.c diag/operator/compare/match.h \
	diag/operator/compare/naming.c diag/operator/compare/naming.h \
	diag/operator/compare/plan_names.c diag/operator/compare/plan_names.h \
	diag/operator/compare/work_list.c diag/operator/compare/work_list.h \
	diag/operator/doctor/ack.c \
	diag/operator/doctor/answers.c \
	diag/operator/doctor/counters.c \
	diag/operator/doctor/credit_loops.c \
	diag/operator/doctor/doctor.c \
	diag/operator/doctor/exam.h \
	diag/operator/doctor/hosts.c \
	diag/operator/doctor/managers.c \
	diag/operator/doctor/partitions.c \
	diag/operator/doctor/routes.c diag/operator/doctor/routes.h \
	diag/operator/doctor/waits.c diag/operator/doctor/waits.h \
	diag/operator/events.c \
	diag/operator/export/dot.c \
	diag/operator/export/export.c diag/operator/export/export.h \
	diag/operator/export/kubernetes.c \
	diag/operator/export/slurm.c \
	diag/operator/export/tree.c diag/operator/export/tree.h \
	diag/operator/path.c \
	diag/operator/path_pairs.c diag/operator/path_pairs.h
