SA_ASKER = tests/sa/asker.c tests/sa/asker.h

UNIT_TESTS += tests/sa/sa.test
tests_sa_sa_test_SOURCES = $(UNIT_MAIN) $(SA_ASKER) \
	tests/sa/fixture.c tests/sa/fixture.h \
	tests/sa/clients_test.c \
	tests/sa/groups_test.c \
	tests/sa/inheritance_test.c $(FAILOVER_RIG) \
	tests/sa/paths_test.c \
	tests/sa/reregistration_test.c tests/config/site.c tests/sim/probe.c \
	tests/sa/server_test.c \
	tests/sa/services_test.c \
	tests/sa/state_test.c \
	tests/sa/trees_test.c \
	tests/sa/trust_test.c
tests_sa_sa_test_LDADD = $(SCENARIO_LIBS)

check_PROGRAMS += tests/sa/raw-queries
tests_sa_raw_queries_SOURCES = $(SA_ASKER) tests/sa/raw_queries.c
tests_sa_raw_queries_LDADD = $(WEFT_LIBS)

SHELL_TESTS += tests/sa/like_opensm.sh tests/sa/osmtest.sh
LONG_TESTS += tests/sa/osmtest_long.sh
EXTRA_DIST += tests/sa/lib.bash

EXTRA_PROGRAMS += bench/sa-inside bench/sa-storm
bench_sa_inside_SOURCES = $(UNIT_MAIN) $(SA_ASKER) tests/sa/fixture.c bench/sa_inside.c
bench_sa_inside_LDADD = $(SCENARIO_LIBS)
bench_sa_storm_SOURCES = bench/sa_storm.c
bench_sa_storm_LDADD = $(WEFT_LIBS)
EXTRA_DIST += bench/sa
