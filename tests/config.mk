UNIT_TESTS += tests/config/config.test
tests_config_config_test_SOURCES = $(UNIT_MAIN) $(SA_ASKER) $(FAILOVER_RIG) \
	tests/sa/fixture.c tests/sa/fixture.h \
	tests/config/site.c tests/config/site.h \
	tests/config/congestion_test.c \
	tests/config/files_test.c \
	tests/config/isolation_test.c \
	tests/config/keys_test.c \
	tests/config/links_test.c \
	tests/config/partitions_test.c \
	tests/config/released_test.c
tests_config_config_test_LDADD = $(SCENARIO_LIBS)

UNIT_TESTS += tests/policy/policy.test
tests_policy_policy_test_SOURCES = $(UNIT_MAIN) $(SA_ASKER) $(FAILOVER_RIG) \
	tests/sa/fixture.c tests/sa/fixture.h \
	tests/config/site.c tests/config/site.h \
	tests/policy/acts_test.c \
	tests/policy/campaign_test.c \
	tests/policy/merge_test.c
tests_policy_policy_test_LDADD = $(SCENARIO_LIBS)

check_PROGRAMS += tests/config/describe
tests_config_describe_SOURCES = tests/config/describe.c
tests_config_describe_LDADD = libsm.a $(WEFT_LIBS) $(SM_LIBS)

SHELL_TESTS += \
	tests/config/commands.sh \
	tests/config/congestion.sh \
	tests/config/from_opensm.sh \
	tests/config/like_opensm.sh \
	tests/config/manual.sh \
	tests/config/start_lines.sh \
	tests/policy/commands.sh \
	tests/policy/opensm.sh
EXTRA_DIST += tests/config/lib.bash tests/policy/upgrade.sh

EXTRA_PROGRAMS += bench/partitions
bench_partitions_SOURCES = bench/partitions.c
bench_partitions_LDADD = libsm.a libsim.a $(WEFT_LIBS) $(SM_LIBS)
