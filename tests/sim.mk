UNIT_TESTS += tests/sim/model.test
tests_sim_model_test_SOURCES = $(UNIT_MAIN) \
	tests/sim/fixture.c tests/sim/fixture.h \
	tests/sim/probe.c tests/sim/probe.h \
	tests/sim/counter_test.c \
	tests/sim/fault_test.c \
	tests/sim/host_test.c \
	tests/sim/kernel_test.c \
	tests/sim/port_test.c \
	tests/sim/table_test.c
tests_sim_model_test_LDADD = libsim.a $(UNIT_LIBS)
