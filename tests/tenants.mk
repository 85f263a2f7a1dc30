UNIT_TESTS += tests/tenants/tenants.test
tests_tenants_tenants_test_SOURCES = $(UNIT_MAIN) $(SA_ASKER) $(FAILOVER_RIG) \
	tests/sa/fixture.c tests/sa/fixture.h \
	tests/config/site.c tests/config/site.h \
	tests/tenants/asking.c tests/tenants/asking.h \
	tests/tenants/campaign_test.c \
	tests/tenants/tenants_test.c
tests_tenants_tenants_test_LDADD = $(SCENARIO_LIBS)

SHELL_TESTS += tests/tenants/clients.sh tests/tenants/commands.sh tests/tenants/guards.sh \
	tests/tenants/jobs.sh
EXTRA_DIST += tests/tenants/conforms.jq tests/tenants/lib.bash
