# The model, which tests link too.
noinst_LIBRARIES += libsim.a
libsim_a_SOURCES = \
	sim/model/congestion.c sim/model/congestion.h \
	sim/model/device.c sim/model/device.h \
	sim/model/external.c sim/model/external.h \
	sim/model/findings.c \
	sim/model/function.c sim/model/function.h \
	sim/model/host.c \
	sim/model/judge.c \
	sim/model/judge_loops.c \
	sim/model/link.c \
	sim/model/network.c sim/model/network.h \
	sim/model/pma.c \
	sim/model/process.c \
	sim/model/replay.c sim/model/replay.h \
	sim/model/replay_fabric.c \
	sim/model/route.c sim/model/route.h \
	sim/model/sim.c sim/model/sim.h \
	sim/model/sma.c sim/model/sma.h \
	sim/model/sma_port.c \
	sim/model/sma_tables.c \
	sim/model/sma_vports.c \
	sim/model/stand_in.c sim/model/stand_in.h \
	sim/model/stand_in_paths.c \
	sim/model/stand_in_sa.c \
	sim/model/trap.c \
	sim/model/umad.c sim/model/umad.h \
	sim/model/umad_private.h \
	sim/model/umad_rmpp.c \
	sim/model/umad_send.c \
	sim/model/vports.h

bin_PROGRAMS += weft-sim
weft_sim_SOURCES = \
	sim/commands/client.c \
	sim/commands/command.c sim/commands/command.h \
	sim/commands/demo.c \
	sim/commands/demo_child.c sim/commands/demo_child.h \
	sim/commands/demo_screen.c sim/commands/demo_screen.h \
	sim/commands/serve.c \
	sim/main.c \
	sim/server/conditions.c sim/server/conditions.h \
	sim/server/control.c sim/server/control.h \
	sim/server/control_functions.c \
	sim/server/control_private.h \
	sim/server/control_report.c \
	sim/server/protocol.c sim/server/protocol.h \
	sim/server/server.c sim/server/server.h \
	sim/server/softib.h \
	sim/server/softib_link.c sim/server/softib_link.h \
	sim/server/sysfs.c sim/server/sysfs.h
AM_CPPFLAGS += -DPKGLIBDIR='"$(pkglibdir)"'
weft_sim_LDADD = libsim.a $(WEFT_LIBS)

# The library that exec preloads, linked as a program so that it needs no libtool. It goes into other
# people's programs, so it has no sanitizers; and it defines both open() and open64() itself.
attachdir = $(pkglibdir)
attach_PROGRAMS = weft-sim-attach.so
weft_sim_attach_so_SOURCES = sim/attach/attach.h sim/attach/paths.c sim/attach/precedent.c sim/attach/precedent.h sim/attach/umad.c sim/server/protocol.c
weft_sim_attach_so_CFLAGS = $(WEFT_CFLAGS) -fPIC -fvisibility=hidden
weft_sim_attach_so_LDFLAGS = -shared
weft_sim_attach_so_LDADD = -ldl

dist_man_MANS += man/weft-sim.1

EXTRA_PROGRAMS += bench/sim
bench_sim_SOURCES = bench/sim.c tests/sim/probe.c tests/sim/probe.h
bench_sim_LDADD = libsim.a $(WEFT_LIBS)
