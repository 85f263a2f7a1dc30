noinst_LIBRARIES += libdiag.a
libdiag_a_SOURCES = \
	diag/command.c diag/command.h \
	diag/daemon.c diag/daemon.h \
	diag/priority.c \
	diag/rebalance.c \
	diag/sql.c \
	diag/status.c \
	diag/subnets.c \
	diag/takeover.c \
	diag/top.c

include diag/capture/local.mk
include diag/classic/local.mk
include diag/config/local.mk
include diag/operator/compare/local.mk
include diag/operator/local.mk
include diag/routing/local.mk

bin_PROGRAMS += weft
weft_SOURCES = diag/main.c
weft_LDADD = libdiag.a $(WEFT_LIBS) $(IBMAD_LIBS) $(CSV_LIBS)
