UNIT_TESTS += tests/unit/routing.test
tests_unit_routing_test_SOURCES = $(UNIT_MAIN) \
	tests/unit/routing_rig.c tests/unit/routing_rig.h \
	tests/unit/routing_site.c tests/unit/routing_site.h \
	tests/unit/routing_balance_test.c \
	tests/unit/routing_basis_test.c \
	tests/unit/routing_graph_test.c \
	tests/unit/routing_jobs_test.c \
	tests/unit/routing_vls_test.c \
	tests/unit/routing_policy_test.c \
	tests/unit/routing_repair_test.c \
	tests/unit/routing_verify_test.c
tests_unit_routing_test_LDADD = $(UNIT_LIBS)

UNIT_TESTS += tests/scenario/routing.test
tests_scenario_routing_test_SOURCES = $(UNIT_MAIN) \
	tests/scenario/routing_watch.c tests/scenario/routing_watch.h $(FAILOVER_RIG) \
	$(SA_ASKER) tests/sa/fixture.c tests/config/site.c \
	tests/scenario/audit_test.c \
	tests/scenario/routing_balance_test.c \
	tests/scenario/routing_drain_test.c \
	tests/scenario/routing_jobs.c tests/scenario/routing_jobs.h \
	tests/scenario/routing_doubts_test.c \
	tests/scenario/routing_jobs_test.c \
	tests/scenario/routing_repair_test.c \
	tests/scenario/routing_silence_test.c
tests_scenario_routing_test_LDADD = $(SCENARIO_LIBS)

tests_scenario_campaign_test_SOURCES += tests/scenario/campaign_jobs.c tests/scenario/routing_jobs.c

SHELL_TESTS += tests/routing/drain.sh tests/routing/jobs.sh tests/routing/offline.sh \
	tests/routing/schedulers.sh
EXTRA_DIST += bench/routing
