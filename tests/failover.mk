UNIT_TESTS += tests/unit/election.test
tests_unit_election_test_SOURCES = $(UNIT_MAIN) \
	tests/unit/election_test.c
tests_unit_election_test_LDADD = $(SCENARIO_LIBS)

FAILOVER_RIG = tests/scenario/failover_rig.c tests/scenario/failover_rig.h

UNIT_TESTS += tests/scenario/failover.test
tests_scenario_failover_test_SOURCES = $(UNIT_MAIN) $(FAILOVER_RIG) \
	tests/scenario/election_test.c \
	tests/scenario/failover_campaign_test.c \
	tests/scenario/failover_copy_test.c \
	tests/scenario/failover_routes_test.c \
	tests/scenario/failover_test.c \
	tests/scenario/first_aid_test.c
tests_scenario_failover_test_LDADD = $(SCENARIO_LIBS)

SHELL_TESTS += tests/ibsim/opensm_peer.sh tests/failover_opensm.sh tests/failover_pair.sh
LONG_TESTS += tests/failover_campaign.sh
EXTRA_DIST += tests/ibsim/opensm_peer.bash bench/failover
