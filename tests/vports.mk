UNIT_TESTS += tests/vports/vports.test
tests_vports_vports_test_SOURCES = $(UNIT_MAIN) $(SA_ASKER) $(FAILOVER_RIG) \
	tests/sa/fixture.c tests/sa/fixture.h \
	tests/config/site.c tests/config/site.h \
	tests/tenants/asking.c tests/tenants/asking.h \
	tests/vports/cloud.c tests/vports/cloud.h \
	tests/vports/campaign_test.c \
	tests/vports/firmware_test.c \
	tests/vports/life_test.c \
	tests/vports/sa_test.c
tests_vports_vports_test_LDADD = $(SCENARIO_LIBS)
