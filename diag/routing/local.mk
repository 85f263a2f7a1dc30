libdiag_a_SOURCES += \
	diag/routing/commands.h \
	diag/routing/drain.c \
	diag/routing/job.c \
	diag/routing/job_suggest.c diag/routing/job_suggest.h \
	diag/routing/job_trial.c diag/routing/job_trial.h \
	diag/routing/job_words.c diag/routing/job_words.h \
	diag/routing/route.c \
	diag/routing/shared.c diag/routing/shared.h \
	diag/routing/whatif.c
