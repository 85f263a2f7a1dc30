# tests/unit holds Check programs, one a folder of the source. The shell tests preload a simulator
# into the real programs, which AddressSanitizer does not survive.

TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export top_srcdir='$(abs_top_srcdir)' PATH='$(abs_top_builddir)':"$$PATH";

UNIT_MAIN = tests/unit/unit.c tests/unit/unit.h
UNIT_LIBS = $(WEFT_LIBS) $(CHECK_LIBS)
UNIT_TESTS =
SHELL_TESTS =

include tests/core.mk
include tests/routing.mk
include tests/sim.mk

check_PROGRAMS += $(UNIT_TESTS)
EXTRA_DIST += $(SHELL_TESTS)
TESTS += $(UNIT_TESTS)
if !SANITIZERS
TESTS += $(SHELL_TESTS)
endif
