UNIT_TESTS += tests/sim/model.test
tests_sim_model_test_SOURCES = $(UNIT_MAIN) \
	tests/sim/fixture.c tests/sim/fixture.h \
	tests/sim/probe.c tests/sim/probe.h \
	tests/sim/counter_test.c \
	tests/sim/external_test.c \
	tests/sim/fault_test.c \
	tests/sim/host_test.c \
	tests/sim/kernel_test.c \
	tests/sim/port_test.c \
	tests/sim/table_test.c \
	tests/sim/vport_test.c
tests_sim_model_test_LDADD = libsim.a $(UNIT_LIBS)

UNIT_TESTS += tests/unit/topology.test
tests_unit_topology_test_SOURCES = $(UNIT_MAIN) \
	tests/unit/generate_test.c \
	tests/unit/topology_read_test.c
tests_unit_topology_test_LDADD = $(UNIT_LIBS)

check_PROGRAMS += tests/sim/umad-client
tests_sim_umad_client_SOURCES = tests/sim/umad_client.c
tests_sim_umad_client_LDADD = $(UMAD_LIBS)

check_PROGRAMS += tests/sim/deny.so
tests_sim_deny_so_SOURCES = tests/sim/deny.c
tests_sim_deny_so_CFLAGS = $(weft_sim_attach_so_CFLAGS)
tests_sim_deny_so_LDFLAGS = -shared
tests_sim_deny_so_LDADD = -ldl

SHELL_TESTS += tests/sim/no_permission.sh
SHELL_TESTS += tests/sim/commands.sh tests/sim/congestion.sh tests/sim/functions.sh
SHELL_TESTS += tests/sim/demo.sh tests/sim/like_ibsim.sh tests/sim/stock.sh
LONG_TESTS += tests/sim/installed.sh tests/sim/osmtest.sh
EXTRA_DIST += tests/sim/lib.bash
