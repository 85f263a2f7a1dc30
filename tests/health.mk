SHELL_TESTS += tests/health/ack.sh tests/health/idle_port.sh tests/health/observer.sh \
	tests/health/outputs.sh
EXTRA_DIST += tests/health/lib.bash

UNIT_TESTS += tests/health/health.test
tests_health_health_test_SOURCES = $(UNIT_MAIN) $(SA_ASKER) $(FAILOVER_RIG) \
	tests/sa/fixture.c tests/config/site.c \
	tests/health/kinds_test.c
tests_health_health_test_LDADD = $(SCENARIO_LIBS)
LONG_TESTS += tests/health/slurm.sh
