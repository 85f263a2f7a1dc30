libweft_a_SOURCES += \
	fabric/generate.c fabric/generate.h fabric/generate_plan.h fabric/generate_shapes.c \
	fabric/topology_draft.c fabric/topology_draft.h \
	fabric/topology_read.c fabric/topology_read.h \
	util/line_reader.c util/line_reader.h

# The model, which tests link too.
noinst_LIBRARIES += libsim.a
libsim_a_SOURCES = \
	sim/device.c sim/device.h \
	sim/findings.c \
	sim/host.c \
	sim/judge.c sim/judge_loops.c \
	sim/link.c \
	sim/network.c sim/network.h \
	sim/pma.c \
	sim/process.c \
	sim/route.c sim/route.h \
	sim/sim.c sim/sim.h \
	sim/sma.c sim/sma.h sim/sma_port.c sim/sma_tables.c \
	sim/trap.c \
	sim/umad.c sim/umad.h sim/umad_private.h sim/umad_send.c

bin_PROGRAMS += weft-sim
weft_sim_SOURCES = sim/main.c
weft_sim_LDADD = libsim.a $(WEFT_LIBS)
