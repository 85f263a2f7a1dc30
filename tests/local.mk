# tests/unit holds Check programs, one a folder of the source. The shell tests preload a simulator
# into the real programs. AddressSanitizer does not survive ibsim's, nor going into the stock tools.

TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
# scripts/test unpacks into tools/ the programs whose packages would start a service.
AM_TESTS_ENVIRONMENT = built='$(abs_top_builddir)'; export top_srcdir='$(abs_top_srcdir)' \
	PATH="$$built:$$PATH:$$built/tools/usr/sbin:$$built/tools/usr/bin";

UNIT_MAIN = tests/unit/unit.c tests/unit/unit.h
UNIT_LIBS = $(WEFT_LIBS) $(CHECK_LIBS)

# tests/scenario holds Check programs too, which run whole daemons on the simulator.
check_LIBRARIES += tests/librig.a
tests_librig_a_SOURCES = tests/scenario/rig.c tests/scenario/rig.h \
	tests/scenario/oracle.c tests/scenario/oracle.h
SCENARIO_LIBS = tests/librig.a libsm.a libsim.a $(UNIT_LIBS) $(SM_LIBS)

UNIT_TESTS =
SHELL_TESTS =
LONG_TESTS =

# The two slowest come first, so that neither is left to run alone at the end.
include tests/vports.mk
include tests/health.mk
include tests/core.mk
include tests/routing.mk
include tests/sim.mk
include tests/sa.mk
include tests/failover.mk
include tests/config.mk
include tests/tenants.mk
include tests/capture.mk
include tests/classic.mk
include tests/perf.mk
include tests/operator.mk
include tests/fuzz.mk
include tests/kernel.mk

check_PROGRAMS += $(UNIT_TESTS)
EXTRA_DIST += $(SHELL_TESTS) $(LONG_TESTS) tests/faults/threads.sh
TESTS += $(UNIT_TESTS) tests/faults/threads.sh
if !SANITIZERS
TESTS += $(SHELL_TESTS)
endif

# What needs a browser, Prometheus or a long run.
check-long:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(LONG_TESTS)'

EXTRA_DIST += tests/faults/threads.supp

# All that TSan has to see, without building the other tests.
check-threads:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS=tests/faults/threads.sh check_PROGRAMS= check_LIBRARIES=

.PHONY: check-long check-threads
