libweft_a_SOURCES += \
	fabric/generate.c fabric/generate.h fabric/generate_plan.h fabric/generate_shapes.c \
	fabric/topology_draft.c fabric/topology_draft.h \
	fabric/topology_read.c fabric/topology_read.h \
	util/line_reader.c util/line_reader.h

# The model, which tests link too.
noinst_LIBRARIES += libsim.a
libsim_a_SOURCES = \
	sim/device.c sim/device.h \
	sim/external.c sim/external.h \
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
	sim/umad.c sim/umad.h sim/umad_private.h sim/umad_rmpp.c sim/umad_send.c

bin_PROGRAMS += weft-sim
weft_sim_SOURCES = \
	sim/command.c sim/command.h \
	sim/command_client.c sim/command_demo.c sim/command_serve.c \
	sim/conditions.c sim/conditions.h \
	sim/control.c sim/control.h sim/control_private.h sim/control_report.c \
	sim/demo_child.c sim/demo_child.h sim/demo_screen.c sim/demo_screen.h \
	sim/main.c \
	sim/protocol.c sim/protocol.h \
	sim/server.c sim/server.h \
	sim/softib.h sim/softib_link.c sim/softib_link.h \
	sim/sysfs.c sim/sysfs.h
AM_CPPFLAGS += -DPKGLIBDIR='"$(pkglibdir)"'
weft_sim_LDADD = libsim.a $(WEFT_LIBS)

# The library that exec preloads, linked as a program so that it needs no libtool. It goes into other
# people's programs, so it has no sanitizers; and it defines both open() and open64() itself.
attachdir = $(pkglibdir)
attach_PROGRAMS = weft-sim-attach.so
weft_sim_attach_so_SOURCES = sim/attach.h sim/attach_paths.c sim/attach_umad.c sim/protocol.c
weft_sim_attach_so_CFLAGS = $(WEFT_CFLAGS) -fPIC -fvisibility=hidden
weft_sim_attach_so_LDFLAGS = -shared
weft_sim_attach_so_LDADD = -ldl

dist_man_MANS += man/weft-sim.1

EXTRA_PROGRAMS += bench/sim
bench_sim_SOURCES = bench/sim.c tests/sim/probe.c tests/sim/probe.h
bench_sim_LDADD = libsim.a $(WEFT_LIBS)
