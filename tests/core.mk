UNIT_TESTS += tests/unit/util.test
tests_unit_util_test_SOURCES = $(UNIT_MAIN) \
	tests/unit/db_file_test.c \
	tests/unit/files_test.c \
	tests/unit/guid_map_test.c \
	tests/unit/loop_test.c \
	tests/unit/text_test.c \
	tests/unit/touch_log_test.c
tests_unit_util_test_LDADD = $(UNIT_LIBS)

UNIT_TESTS += tests/unit/mad.test
tests_unit_mad_test_SOURCES = $(UNIT_MAIN) \
	tests/unit/local_port_test.c \
	tests/unit/smp_test.c \
	tests/unit/wire_test.c
tests_unit_mad_test_LDADD = $(UNIT_LIBS) $(IBMAD_LIBS)

UNIT_TESTS += tests/scenario/core.test
tests_scenario_core_test_SOURCES = $(UNIT_MAIN) \
	tests/scenario/bring_up_test.c \
	tests/scenario/faults_test.c \
	tests/scenario/firmware_test.c $(FAILOVER_RIG) tests/sim/probe.c \
	tests/scenario/lids_test.c \
	tests/scenario/limits_test.c \
	tests/scenario/reboot_test.c \
	tests/scenario/storage_test.c \
	tests/scenario/wiring_test.c
tests_scenario_core_test_LDADD = $(SCENARIO_LIBS)

SHELL_TESTS += \
	tests/faults/control_flood.sh \
	tests/faults/kill.sh \
	tests/faults/lost_device.sh \
	tests/faults/blocked.sh \
	tests/faults/odd_ports.sh \
	tests/faults/planes.sh \
	tests/faults/read_only.sh \
	tests/faults/split_devices.sh \
	tests/ibsim/bad_input.sh \
	tests/ibsim/bring_up.sh \
	tests/ibsim/changes.sh \
	tests/install/completion.sh \
	tests/install/manuals.sh \
	tests/install/old_databases.sh \
	tests/install/own_port.sh \
	tests/install/service.sh \
	tests/install/subnets.sh \
	tests/install/two_subnets.sh
EXTRA_DIST += tests/fixtures tests/lib.bash tests/ibsim/lib.bash

UNIT_TESTS += tests/scenario/campaign.test
tests_scenario_campaign_test_SOURCES = $(UNIT_MAIN) $(SA_ASKER) $(FAILOVER_RIG) \
	tests/sa/fixture.c tests/config/site.c tests/scenario/routing_watch.c \
	tests/scenario/campaign.h tests/scenario/campaign_faults.c tests/scenario/campaign_test.c
tests_scenario_campaign_test_LDADD = $(SCENARIO_LIBS)

check_PROGRAMS += tests/faults/control_flood
tests_faults_control_flood_SOURCES = tests/faults/control_flood.c
tests_faults_control_flood_LDADD = libweft.a

LONG_TESTS += tests/faults/week_of_churn.sh
check_PROGRAMS += tests/scenario/endurance.test
tests_scenario_endurance_test_SOURCES = $(UNIT_MAIN) tests/scenario/endurance_test.c
tests_scenario_endurance_test_LDADD = $(SCENARIO_LIBS)
